package sign

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/tool"
	"github.com/bundle/bundle/internal/object/macbundle"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// The user's signer works on files of this machine. So the code is written to a
// scratch directory and signed there, and what has changed is taken back.

const signedReason = "the signer changed it"

func signerCommand(request *plan.Request) ([]string, error) {
	words, err := text.SplitWords(request.SignWith)
	if err != nil {
		return nil, fmt.Errorf("the signer %q: %w", request.SignWith, err)
	}
	if strings.Contains(words[0], "/") {
		if words[0], err = filepath.Abs(request.Path(words[0])); err != nil {
			return nil, err
		}
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return nil, fmt.Errorf("the signer %s cannot be run: %w", words[0], errors.Unwrap(err))
	}
	return words, nil
}

func runSigner(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	if slices.ContainsFunc(bundle.Findings, func(f verify.Finding) bool { return f.Severity == verify.Error }) && len(bundle.Request.Accept) == 0 {
		return nil // nothing will be written
	}
	command, err := signerCommand(bundle.Request)
	if err != nil {
		return err
	}
	scratch, err := build.Scratch.Dir()
	if err != nil {
		return err
	}
	dir, order := scratch+"/signed", signingOrder(bundle)
	written, err := writeCode(ctx, bundle.Tree, order, dir)
	if err != nil {
		return err
	}
	for _, name := range order {
		if _, err := tool.Run(ctx, nil, append(slices.Clip(command), dir+"/"+name)...); err != nil {
			return fmt.Errorf("signing %s: %w", name, err)
		}
	}
	changed, err := takeBack(bundle, written, order, dir)
	if err != nil {
		return err
	}
	if !changed {
		bundle.Warn(code.BadSignature, "the signer succeeded, and changed no file", "have it sign the path in place, replacing the signature that is there")
	}
	return requireSigned(bundle)
}

// signingOrder lists the Mach-O files, and then the apps and frameworks from the
// inside out. A main program is signed with its app.
func signingOrder(bundle *plan.Bundle) (order []string) {
	var dirs []string
	isMain := map[string]bool{}
	for _, unit := range macbundle.Below(vfs.NewRoot(bundle.Tree.Tree), "/") {
		// One that holds only resources is sealed as data, unless it lies among code.
		if unit.Dir != "/" && (unit.Program != "" || !strings.Contains(unit.Dir, "/Resources/")) {
			dirs, isMain[unit.Program] = append(dirs, vfs.Name(unit.Dir)), true
		}
	}
	for _, b := range bundle.Placed() {
		if !isMain["/"+b.Path] {
			order = append(order, b.Path)
		}
	}
	slices.Sort(order)
	return append(order, dirs...)
}

func isBelowAny(tops []string, name string) bool {
	return slices.ContainsFunc(tops, func(top string) bool { return vfs.Contains(top, name) })
}

// writeCode stores what lies at and below some names, writable and with no
// privileges. It returns that part of the tree.
func writeCode(ctx context.Context, tree *plan.Tree, names []string, dir string) (*vfs.Tree, error) {
	part := vfs.NewTree()
	for name, node := range tree.All() {
		if !isBelowAny(names, name) {
			continue
		}
		plain := &vfs.Node{Mode: node.Mode&^vfs.SpecialBits | 0o600, Content: node.Content, Link: node.Link}
		if err := part.Put(name, plain); err != nil {
			return nil, err
		}
	}
	return part, part.WriteDir(ctx, dir, time.Time{})
}

// takeBack makes the tree like what the signer has left in dir.
func takeBack(bundle *plan.Bundle, written *vfs.Tree, names []string, dir string) (changed bool, _ error) {
	tree := bundle.Tree
	for name := range written.All() {
		if _, err := os.Lstat(dir + "/" + name); err == nil {
			continue
		}
		if !strings.Contains(name, "/"+macbundle.SignatureDir+"/") && path.Base(name) != "CodeResources" {
			return false, fmt.Errorf("the signer removed %s; it has to sign each path in place", name)
		}
		bundle.Explain(tree.File(name).Source, plan.LeftOut, "the signer removed it")
		tree.Remove(name)
	}
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		name := vfs.Relative(dir, file)
		if err != nil || entry.IsDir() || !isBelowAny(names, name) {
			return err
		}
		signed, _, err := source.ReadNode(file, entry)
		if err != nil {
			return err
		}
		node := tree.Get(name)
		if node == nil {
			changed = true
			return tree.Add(name, &vfs.Node{Mode: signed.Mode | 0o444, Content: signed.Content, Link: signed.Link}, "")
		}
		switch same, err := plan.SameContent(node, signed); {
		case same || err != nil:
			return err
		case node.Content == nil || signed.Content == nil:
			return fmt.Errorf("the signer changed the link or the type of %s", name)
		}
		changed, node.Content = true, node.Content.Replaced(signed.Content)
		bundle.Explain(tree.File(name).Source, plan.ChangedContent, signedReason)
		return nil
	})
	return changed, err
}

// requireSigned fails if the signer has left a slice without a signature that
// matches. Verification would let that pass on Intel.
func requireSigned(bundle *plan.Bundle) error {
	for _, b := range bundle.Placed() {
		now, err := readImages(bundle.Tree, b.Path)
		if err != nil {
			return fmt.Errorf("after signing, %w", err)
		}
		for _, image := range now.Images {
			if image.SignatureError != nil {
				return fmt.Errorf("after signing, %s (%s): %w", b.Path, image.Arch, image.SignatureError)
			}
			if image.Signature == nil {
				return fmt.Errorf("the signer left %s (%s) unsigned; it has to sign each path in place", b.Path, image.Arch)
			}
		}
	}
	return nil
}
