package verify

import (
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/macbundle"
	"github.com/bundle/bundle/internal/rules/code"
)

// checkSeals compares each app and framework with its seal. dyld does not read
// seals, but Gatekeeper refuses a downloaded app whose seal is broken. So that is
// an error in an app, and a warning in a framework on its own.
func checkSeals(d *deployment) (problems []*problem) {
	if d.Dyld == nil || d.Files != nil {
		return nil
	}
	root := vfs.NewRoot(d.FS)
	units := macbundle.Below(root, "/")
	for _, unit := range units {
		inApp := slices.ContainsFunc(units, func(outer *macbundle.Unit) bool { return outer.HasContents() && vfs.Contains(outer.Dir, unit.Dir) })
		label := d.Label(vfs.Name(unit.Dir))
		if unit.Dir == "/" {
			label = d.Name
		}
		state, mismatches := unit.Check()
		if state == macbundle.Unsealed && unit.HasContents() && macbundle.AppOf(path.Dir(unit.Dir)) == "" {
			problems = append(problems, &problem{code: code.BadSeal, cause: "unsealed", severity: Note, file: label,
				message: label + " has a signed program and no seal, so it runs where it was built, and Gatekeeper refuses a download of it",
				fix:     "sign it: codesign -f -s - " + text.ShellWord(label) + "; pack does so with --sign-with"})
		}
		for _, mismatch := range mismatches {
			name := d.Label(vfs.Name(path.Join(unit.Dir, mismatch.Name)))
			p := &problem{code: code.BadSeal, cause: unit.Dir, severity: Warning, file: name,
				message: fmt.Sprintf("%s does not match its seal: %s %s", label, mismatch.Name, mismatch.Reason),
				fix:     "if the change was meant, sign it again: codesign -f -s - " + text.ShellWord(label)}
			if mismatch.Unproven {
				p.message, p.fix = fmt.Sprintf("the seal of %s could not be checked: %s %s", label, mismatch.Name, mismatch.Reason), "on a Mac, run codesign --verify --deep"
			}
			if inApp && !mismatch.Unproven || d.Signed {
				p.severity = Error
			}
			if mismatch.Unproven && d.Signed && !macbundle.HoldsAttributes(mismatch.Name) {
				p.fix = "a file that is not Mach-O belongs in Resources, where it needs no signature"
			}
			problems = append(problems, p)
		}
	}
	return problems
}
