// Package sign is the pass that gives a macOS bundle its final signatures. It comes
// after every edit, and before the record, whose hashes are then those of the signed files.
package sign

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/machopatch"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// Check refuses a signer that cannot be used, before a library is looked for.
func Check(_ context.Context, _ *source.Build, bundle *plan.Bundle) error {
	if bundle.Request.SignWith == "" {
		return nil
	}
	if bundle.OS != "darwin" {
		return fmt.Errorf("--sign-with signs macOS binaries, and this build is for %s/%s", bundle.OS, bundle.Arch)
	}
	_, err := signerCommand(bundle.Request)
	return err
}

// Code signs ad hoc what has changed, renews the seals around it, and then runs the
// user's signer if there is one.
func Code(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	if bundle.OS != "darwin" {
		return nil
	}
	// Relinking and stripping sign what they change. A recipe edits bare bytes.
	for _, applied := range bundle.AppliedRecipes {
		for _, name := range applied.Edited {
			if node := bundle.Tree.Get(name); node != nil && node.Content != nil && node.Content.Original() != nil {
				if err := signAdHoc(bundle.Tree, name, machopatch.SignOptions{}); err != nil {
					return err
				}
			}
		}
	}
	if err := renewSeals(ctx, build, bundle); err != nil {
		return err
	}
	if err := reportReplaced(ctx, bundle); err != nil || bundle.Request.SignWith == "" {
		return err
	}
	return runSigner(ctx, build, bundle)
}

func signAdHoc(tree *plan.Tree, name string, options machopatch.SignOptions) (err error) {
	node := tree.Get(name)
	opened, err := node.Content.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	file, err := machopatch.NewFile(opened, node.Size())
	var patch *machopatch.Patch
	if err == nil {
		patch, err = file.Sign(options)
	}
	if err != nil {
		return fmt.Errorf("signing %s: %w", name, vfs.Cause(err))
	}
	if !patch.Empty() {
		node.Content = node.Content.Edited(patch.Size(), func(r io.ReaderAt) io.ReaderAt { return patch.Apply(r) })
	}
	return nil
}

// readImages returns the slices of a Mach-O file as it now is.
func readImages(tree *plan.Tree, name string) (*dyld.Object, error) {
	root := vfs.NewRoot(tree.Tree)
	entry, err := root.Resolve("/" + name)
	var object *dyld.Object
	if err == nil {
		object, err = dyld.ReadObject(root, entry)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, vfs.Cause(err))
	}
	return object, nil
}

// reportReplaced tells what was lost with the signatures of the inputs.
func reportReplaced(ctx context.Context, bundle *plan.Bundle) error {
	isFinal := bundle.Request.SignWith == ""
	var stale, uncertified []string
	for _, b := range bundle.Placed() {
		matters := func(i *dyld.Image) bool {
			return i.SignatureError != nil || i.Signature != nil && !i.Signature.IsAdHoc()
		}
		isEdited := bundle.Tree.Get(b.Path).Content.Original() != nil
		if !slices.ContainsFunc(b.MachO.Images, matters) || !isEdited && isFinal {
			continue
		}
		now, err := readImages(bundle.Tree, b.Path)
		if err != nil {
			return err
		}
		for _, old := range b.MachO.Images {
			switch image := now.Image(old.Arch); {
			// Whoever names a signer means to sign the files as they are.
			case old.SignatureError != nil && (old.Signature.MayBeStale(old.Arch) || !isFinal):
				stale = lists.AppendNew(stale, b.Path)
			case old.SignatureError != nil:
				bundle.Say(verify.Finding{Code: code.BadSignature, Severity: verify.Error, File: b.Path,
					Message: fmt.Sprintf("%s (%s) does not match its signature, and signing it anew would hide that", b.Source, old.Arch),
					Fix:     "if the change was meant, sign it again first: codesign -f -s - " + text.ShellWord(b.Source)})
			case matters(old) && isFinal && image.Signature != nil && image.Signature.IsAdHoc():
				uncertified = lists.AppendNew(uncertified, b.Path)
			}
		}
	}
	bundle.SayOfFiles(verify.Warning, code.BadSignature, stale, "signed anew, and did not match the old signature", "")
	bundle.SayOfFiles(verify.Warning, code.LostSignature, uncertified, "now signed ad hoc, and was signed with a certificate", "sign the packed files with --sign-with")
	return context.Cause(ctx)
}
