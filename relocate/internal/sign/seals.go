package sign

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/macbundle"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/machopatch"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// A sealer renews the seals of a tree's apps and frameworks.
type sealer struct {
	build  *source.Build
	bundle *plan.Bundle
	// binaries holds the Mach-O programs and libraries by their absolute paths in the tree.
	binaries map[string]*plan.Binary
	renewed  []string
}

// root returns a new view of the tree, as a Root remembers what it saw.
func (s *sealer) root() *vfs.Root { return vfs.NewRoot(s.bundle.Tree.Tree) }

func renewSeals(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	s := &sealer{build: build, bundle: bundle, binaries: map[string]*plan.Binary{}}
	for _, b := range bundle.Placed() {
		s.binaries["/"+b.Path] = b
	}
	for _, found := range macbundle.Below(s.root(), "/") {
		if unit := macbundle.At(s.root(), found.Dir); unit != nil && s.needsSeal(unit) {
			if err := s.seal(unit); err != nil {
				return err
			}
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	if bundle.Request.SignWith == "" {
		bundle.SayOfFiles(verify.Note, code.NewSeal, s.renewed, "signed ad hoc and sealed anew", "for other Macs, sign with an identity: --sign-with")
	}
	return nil
}

// needsSeal reports whether packing has broken a unit's seal, or has changed a
// unit that is signed and had none.
func (s *sealer) needsSeal(unit *macbundle.Unit) bool {
	switch state, mismatches := unit.Check(); {
	case state == macbundle.Unsealed:
		return s.hasChanged(unit)
	case len(mismatches) == 0:
		return false
	case !slices.ContainsFunc(mismatches, isProven):
		// The signature of a file that is not Mach-O does not survive packing.
		return s.hasChanged(unit) || slices.ContainsFunc(mismatches, func(m macbundle.Mismatch) bool {
			node := s.bundle.Tree.Get(vfs.Name(path.Join(unit.Dir, m.Name)))
			return node.Content != nil && s.binaries[path.Join(unit.Dir, m.Name)] == nil && !macbundle.HoldsAttributes(m.Name)
		})
	}
	s.reportBrokenInput(unit)
	return true
}

func isProven(m macbundle.Mismatch) bool { return !m.Unproven }

// sourceOf returns the directory of this machine that a unit came from, or "".
func (s *sealer) sourceOf(unit *macbundle.Unit) string {
	for _, name := range []string{unit.InfoPlist, unit.Seal()} {
		if dir, found := strings.CutSuffix(s.bundle.Tree.File(vfs.Name(name)).Source, "/"+vfs.Relative(unit.Dir, name)); found {
			return dir
		}
	}
	return ""
}

func (s *sealer) hasChanged(unit *macbundle.Unit) bool {
	dir := s.sourceOf(unit)
	for file, node := range s.bundle.Tree.Files() {
		inner, inside := vfs.Within(unit.Dir, "/"+file.Path)
		if inside && node.Content != nil && node.Content.HostPath() != path.Join(dir, inner) {
			return true
		}
	}
	return false
}

// reportBrokenInput tells of a seal that was broken before packing, as a new one
// hides that. Package managers edit the frameworks that they install, and whoever
// names a signer means to sign the files as they are.
func (s *sealer) reportBrokenInput(unit *macbundle.Unit) {
	dir := s.sourceOf(unit)
	original := macbundle.At(s.build.Root, dir)
	if dir == "" || original == nil {
		return
	}
	_, mismatches := original.Check()
	mismatches = lists.Filter(mismatches, isProven)
	if len(mismatches) == 0 {
		return
	}
	f := verify.Finding{Code: code.BadSeal, Severity: verify.Warning, File: vfs.Name(unit.Dir),
		Message: fmt.Sprintf("%s did not match its seal before packing, which a new seal hides: %s %s", dir, mismatches[0].Name, mismatches[0].Reason),
		Fix:     "if the change was meant, sign it again first: codesign -f -s - " + text.ShellWord(dir)}
	if b := s.binaries[unit.Program]; macbundle.AppOf(unit.Base) != "" && (b == nil || b.Framework == "") && s.bundle.Request.SignWith == "" {
		f.Severity = verify.Error
	}
	s.bundle.Say(f)
}

// seal signs a unit ad hoc, after whatever in it has no signature yet.
func (s *sealer) seal(unit *macbundle.Unit) error {
	tree := s.bundle.Tree
	if s.binaries[unit.Program] == nil {
		s.unsign(unit)
		return nil
	}
	if err := s.signNested(unit); err != nil {
		return err
	}
	unit = macbundle.At(s.root(), unit.Dir)
	seal, err := unit.NewSeal()
	if err != nil {
		return fmt.Errorf("sealing %s: %w", vfs.Name(unit.Dir), err)
	}
	const sizeLimit = 64 << 20
	info, err := s.root().ReadFile(unit.InfoPlist, sizeLimit)
	if err != nil {
		return fmt.Errorf("%s: %w", vfs.Name(unit.InfoPlist), vfs.Cause(err))
	}
	name := vfs.Name(unit.Seal())
	if node := tree.Get(name); node != nil && node.Content != nil {
		node.Content = vfs.Bytes(seal)
		s.bundle.Explain(tree.File(name).Source, plan.ChangedContent, "the files that it seals have changed")
	} else if err := tree.Add(name, &vfs.Node{Mode: 0o644, Content: vfs.Bytes(seal)}, ""); err != nil {
		return err
	}
	s.dropTicket(unit)
	s.renewed = lists.AppendNew(s.renewed, vfs.Name(unit.Dir))
	s.bundle.Explain(s.binaries[unit.Program].Source, plan.ChangedContent, "it is signed for the new seal")
	return signAdHoc(tree, vfs.Name(unit.Program), machopatch.SignOptions{Always: true, InfoPlist: info, CodeResources: seal, Identifier: unit.Identifier})
}

func (s *sealer) signNested(unit *macbundle.Unit) error {
	files, units := unit.Nested()
	for _, name := range files {
		b := s.binaries[name]
		if b == nil {
			continue
		}
		now, err := readImages(s.bundle.Tree, b.Path)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(now.Images, func(i *dyld.Image) bool { return i.Signature == nil || i.SignatureError != nil }) {
			s.bundle.Explain(b.Source, plan.ChangedContent, "it is signed, as all code under a seal must be")
			if err := signAdHoc(s.bundle.Tree, b.Path, machopatch.SignOptions{Always: true}); err != nil {
				return err
			}
		}
	}
	for _, nested := range units {
		if state, _ := nested.Check(); state != macbundle.Sealed && s.binaries[nested.Program] != nil {
			if err := s.seal(nested); err != nil {
				return err
			}
		}
	}
	return nil
}

// unsign removes the broken signature of a unit without a Mach-O program, which
// only an outside signer can renew.
func (s *sealer) unsign(unit *macbundle.Unit) {
	s.remove(path.Join(unit.Base, macbundle.SignatureDir), "it no longer matches the files that it signed")
	s.dropTicket(unit)
	if s.bundle.Request.SignWith == "" {
		s.bundle.Warn(code.LostSignature, vfs.Name(unit.Dir)+" has changed and is no longer signed, as its main program is not Mach-O", "sign it with --sign-with")
	}
}

// dropTicket removes the proof of notarisation, which was for the old signature.
func (s *sealer) dropTicket(unit *macbundle.Unit) {
	ticket := path.Join(unit.Base, "CodeResources")
	if node := s.bundle.Tree.Get(vfs.Name(ticket)); node != nil && s.root().Real(ticket) != unit.Seal() {
		s.remove(ticket, "it is the notarisation ticket of the old signature")
	}
}

func (s *sealer) remove(top, reason string) {
	for name := range s.bundle.Tree.All() {
		if vfs.Contains(top, "/"+name) {
			s.bundle.Explain(s.bundle.Tree.File(name).Source, plan.LeftOut, reason)
		}
	}
	s.bundle.Tree.Remove(vfs.Name(top))
}
