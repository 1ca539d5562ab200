package plan

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// ForPart returns the request for one part: the main package's, with the part's
// own name, description, relations and scripts.
func (r *Request) ForPart(part manifest.Part) *Request {
	derived := *r
	derived.Name, derived.PartOf = r.Name+"-"+part.Name, r.Name
	derived.Description = cmp.Or(part.Description, part.Name+" files of "+r.Name+"\nIt adds to the package "+r.Name+".")
	derived.Packaging, derived.Overrides, derived.Packages = part.Packaging(), manifest.Overrides{}, nil
	derived.Deb.Breaks, derived.Deb.Predepends, derived.RPM.Summary = nil, nil, ""
	return &derived
}

// Part returns the name of the part that the request is for, or "".
func (r *Request) Part() string {
	if r.PartOf == "" {
		return ""
	}
	return strings.TrimPrefix(r.Name, r.PartOf+"-")
}

// SetPart puts the node with a name into a part.
func (t *Tree) SetPart(name, part string) {
	t.files[name] = t.File(name)
	t.files[name].Part = part
}

// Part returns the files of one part, with the directories above them. The main
// package also has the directories that are empty or were asked for by name.
func (t *Tree) Part(part string) (*Tree, error) {
	wanted := map[string]bool{}
	for name, node := range t.All() {
		if t.File(name).Part != part || node.Mode.IsDir() && !node.Listed && !t.isEmptyDir(name) {
			continue
		}
		for ; name != "." && !wanted[name]; name = path.Dir(name) {
			wanted[name] = true
		}
	}
	subset := NewTree()
	for name, node := range t.All() {
		if !wanted[name] {
			continue
		}
		subset.files[name] = t.File(name)
		if err := subset.Put(name, node); err != nil {
			return nil, err
		}
	}
	return subset, nil
}

func (t *Tree) isEmptyDir(name string) bool {
	entries, _ := fs.ReadDir(t.Tree, name)
	return len(entries) == 0
}

// HasFinding reports whether the report already tells of a finding's cause.
func (b *Bundle) HasFinding(f verify.Finding) bool {
	return slices.ContainsFunc(b.Report.Findings, func(known verify.Finding) bool {
		return known.Code == f.Code && known.Library == f.Library && known.Severity == f.Severity
	})
}
