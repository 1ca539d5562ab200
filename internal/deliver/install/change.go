package install

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// A change works out the steps from what a prefix holds of a bundle to what it
// is to hold, which for an uninstall is nothing.
type change struct {
	*survey
	journal
	old      *Receipt
	changes  []Change
	findings []verify.Finding

	// wanted holds the names that are in use afterwards. fresh holds those of
	// directories that are yet to be created.
	wanted, fresh map[string]bool
	// displaced holds the names that a step takes away, with all below them.
	displaced map[string]bool
	// dirs holds the directories for the new receipt.
	dirs map[string]bool
}

func newChange(v *survey, bundle string) (*change, error) {
	c := &change{
		survey: v, journal: journal{Schema: schema, Bundle: bundle}, old: v.receipt(bundle),
		wanted: map[string]bool{}, fresh: map[string]bool{}, displaced: map[string]bool{}, dirs: map[string]bool{},
	}
	if c.old == nil {
		c.old = new(Receipt)
	}
	names := slices.Clone(c.old.Dirs)
	for _, file := range c.old.Files {
		names = append(names, file.Path)
	}
	for _, name := range names {
		if _, err := v.resolveParent(name); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// existingParent returns the nearest directory above a name that is not yet to be created.
func (c *change) existingParent(name string) string {
	dir := path.Dir(name)
	for c.fresh[dir] {
		dir = path.Dir(dir)
	}
	return dir
}

func (c *change) addStep(s step) {
	s.Stash = c.existingParent(s.Path)
	s.New, c.displaced[s.Path] = s.node != nil, s.Old
	c.Steps = append(c.Steps, s)
}

// current returns what is at a name when its step comes, or nil.
func (c *change) current(name string) (fs.FileInfo, error) {
	if c.fresh[path.Dir(name)] {
		return nil, nil
	}
	return c.lstat(name)
}

func (c *change) isDisplaced(name string) bool {
	return name != "." && (c.displaced[name] || c.isDisplaced(path.Dir(name)))
}

// removeStale takes away what the old version has and the new one does not.
func (c *change) removeStale(ctx context.Context) error {
	for _, file := range c.old.Files {
		if c.wanted[file.Path] || c.isDisplaced(file.Path) {
			continue
		}
		info, err := c.lstat(file.Path)
		if err != nil {
			return err
		}
		if info == nil {
			continue
		}
		switch o, err := c.ownership(ctx, file.Path, info, c.Bundle); {
		case err != nil:
			return err
		case o.isOursAlone():
			c.addStep(step{Path: file.Path, Old: true})
			c.changes = append(c.changes, Change{file.Path, Remove})
		case o.holder == "":
			c.changes = append(c.changes, Change{file.Path, Keep})
			c.findings = append(c.findings, verify.Finding{
				Code: code.KeptFile, Severity: verify.Note, File: file.Path, Message: "kept " + path.Join(c.dir, file.Path) + ", which has changed since it was installed",
			})
		}
	}
	return nil
}

// removeEmptied lists the old directories that end up empty. The others stay in
// the receipt, for the day that they are.
func (c *change) removeEmptied() {
	for _, dir := range slices.Backward(slices.Sorted(slices.Values(c.old.Dirs))) {
		info, _ := c.lstat(dir)
		if c.wanted[dir] || c.isDisplaced(dir) || info == nil || !info.IsDir() {
			continue
		}
		entries, err := os.ReadDir(path.Join(c.dir, dir))
		stays := func(entry fs.DirEntry) bool { return !c.displaced[path.Join(dir, entry.Name())] }
		shared := slices.ContainsFunc(c.dirClaims[dir], func(r *Receipt) bool { return r != c.old })
		if err != nil || shared || slices.ContainsFunc(entries, stays) {
			c.dirs[dir] = true
		} else {
			c.Emptied = append(c.Emptied, dir)
			c.displaced[dir] = true
		}
	}
}

// ownsWholly reports whether a directory holds nothing but the bundle's own, unchanged.
func (c *change) ownsWholly(ctx context.Context, dir string) (bool, error) {
	entries, err := os.ReadDir(path.Join(c.dir, dir))
	if err != nil || !slices.Equal(c.dirClaims[dir], []*Receipt{c.old}) {
		return false, err
	}
	for _, entry := range entries {
		name, ours := path.Join(dir, entry.Name()), false
		info, err := entry.Info()
		if err == nil && info.IsDir() {
			ours, err = c.ownsWholly(ctx, name)
		} else if err == nil {
			var o ownership
			o, err = c.ownership(ctx, name, info, c.Bundle)
			ours = o.isOursAlone()
		}
		if !ours {
			return false, err
		}
	}
	return true, nil
}
