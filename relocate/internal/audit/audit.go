// Package audit is the pass that holds all others to one rule: what the input had
// is kept, or the change is reported by name.
//
// It does not rely on what the passes say they did. It compares the planned files
// with the originals, and lists every difference. A pass gives its reason with
// Explain. A change that can do harm and has no reason is a warning.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// A shipped is a node of the bundle. Outside the prefix its path is absolute.
type shipped struct {
	path, source string
	*vfs.Node
}

type auditor struct {
	build  *source.Build
	bundle *plan.Bundle
	// bySource lists what was made of each file of this machine.
	bySource map[string][]shipped
	binaries map[string]*plan.Binary // by place
	// firstNames holds the first place of each file that had several names.
	firstNames map[vfs.ID]string
	// concerns lists the files that have each concern.
	concerns   map[*concern][]string
	euid, egid int
}

// Changes lists how the bundle differs from its inputs, and adds findings for the
// differences that a user has to know of.
func Changes(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	a := &auditor{
		build: build, bundle: bundle, bySource: map[string][]shipped{}, binaries: map[string]*plan.Binary{},
		firstNames: map[vfs.ID]string{}, concerns: map[*concern][]string{}, euid: os.Geteuid(), egid: os.Getegid(),
	}
	a.index(bundle.Tree, "")
	a.index(bundle.Outside, "/")
	for _, format := range slices.Sorted(maps.Keys(bundle.PackageFiles)) {
		a.index(bundle.PackageFiles[format], "/")
	}
	originals := slices.Clip(build.Originals)
	for _, b := range bundle.Binaries {
		a.binaries[b.Path] = b
		if !b.Kept { // it may have come with a library, and be no input itself
			originals = append(originals, source.NewOriginal(b.Entry, ""))
		}
		if !slices.ContainsFunc(a.bySource[b.Source], func(s shipped) bool { return s.path == b.Path }) {
			a.bySource[b.Source] = append(a.bySource[b.Source], a.at(b.Path)...) // a copy has its place
		}
	}
	for _, o := range originals {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := a.account(o); err != nil {
			return fmt.Errorf("%s: %w", o.Path, vfs.Cause(err))
		}
	}
	slices.SortStableFunc(bundle.Changes, func(a, b plan.Change) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Source, b.Source), cmp.Compare(a.From, b.From))
	})
	bundle.Changes = slices.Compact(bundle.Changes)
	a.reportConcerns()
	return nil
}

func (a *auditor) index(tree *plan.Tree, top string) {
	for name, node := range tree.All() {
		if from := tree.File(name).Source; from != "" {
			a.bySource[from] = append(a.bySource[from], shipped{top + name, from, node})
		}
	}
}

// at returns what lies at a place, which is at most one node.
func (a *auditor) at(place string) []shipped {
	tree := a.bundle.Tree
	if path.IsAbs(place) {
		tree = a.bundle.Outside
	}
	if node := tree.Get(vfs.Name(path.Join("/", place))); node != nil && place != "" {
		return []shipped{{place, tree.File(vfs.Name(path.Join("/", place))).Source, node}}
	}
	return nil
}

// successors returns what an original has become.
func (a *auditor) successors(o source.Original) []shipped {
	isLink := o.Mode&fs.ModeSymlink != 0
	found := lists.Filter(a.bySource[o.Path], func(s shipped) bool { return s.IsLink() == isLink })
	if len(found) == 0 && isLink {
		// The layout makes the links to a binary anew, under the same names.
		found = lists.Filter(a.bySource[a.build.Root.Real(o.Path)], func(s shipped) bool { return path.Base(s.path) == path.Base(o.Path) })
	}
	if len(found) == 0 && a.bundle.Reason(o.Path, plan.LeftOut) == "" {
		return a.at(o.Place) // two inputs may have had one file
	}
	return lists.Prefer(found, func(s shipped) bool { return s.path == o.Place })
}

func (a *auditor) account(o source.Original) error {
	successors := a.successors(o)
	if len(successors) == 0 {
		place := cmp.Or(o.Place, vfs.Relative(a.build.Exclude.Base, o.Path))
		a.listHarmful(plan.Change{Path: place, Source: o.Path, Kind: plan.LeftOut})
	}
	for _, s := range successors {
		c := comparison{a, o, s}
		if err := c.compare(); err != nil {
			return err
		}
	}
	return nil
}

// list adds a change, with the reason that a pass gave or else the usual one.
func (a *auditor) list(change plan.Change, usualReason string) {
	change.Reason = cmp.Or(a.bundle.Reason(change.Source, change.Kind), usualReason)
	a.bundle.AddChange(change)
}

// listHarmful adds a change that has no usual reason.
func (a *auditor) listHarmful(change plan.Change) {
	a.list(change, "no reason is known")
	if a.bundle.Reason(change.Source, change.Kind) == "" {
		a.raise(unexplained, change.Path)
	}
}

// A concern is a finding about all the files that are in one state.
type concern struct {
	severity   verify.Severity
	code       verify.Code
	state, fix string
}

const listIt = "list it under contents, with file_info"

var (
	reassigned = &concern{verify.Error, code.PrivilegedProgram, "setuid or setgid, and would pass from the account that staged it to root", "chown it to the account that it is to run as, or " + listIt}
	opened     = &concern{verify.Error, code.PrivilegedProgram, "setuid or setgid, and would be open to more users than in the input", "to choose its mode, " + listIt}
	madeRoot   = &concern{verify.Warning, code.PrivilegedProgram, "setuid or setgid, and will belong to root in archives and packages", "if that is not meant, give its entry an owner and group"}

	unexplained = &concern{verify.Warning, code.ChangedFile, "changed or left out for no known reason", "`bundle plan -v` lists the changes"}
	lostACL     = &concern{verify.Warning, code.ChangedFile, "shipped without the access control list of the input, so its group may gain access", "to choose its mode and group, " + listIt}
	widened     = &concern{verify.Note, code.ChangedFile, "open to more users than in the input", "`bundle plan -v` lists the modes; to choose one, " + listIt}
	restricted  = &concern{verify.Note, code.RestrictedFile, "closed to other users, as in the input", "if that is not meant, chmod it before packing"}
	keptOwner   = &concern{verify.Note, code.RestrictedFile, "kept with an owner or group other than root, which the target has to have", "if that is not meant, chown it before packing"}
)

func (a *auditor) raise(c *concern, file string) { a.concerns[c] = append(a.concerns[c], file) }

func (a *auditor) reportConcerns() {
	for _, c := range []*concern{reassigned, opened, madeRoot, unexplained, lostACL, widened, restricted, keptOwner} {
		slices.Sort(a.concerns[c])
		a.bundle.SayOfFiles(c.severity, c.code, slices.Compact(a.concerns[c]), c.state, c.fix)
	}
}
