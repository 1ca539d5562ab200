package recipe

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// Finder applies recipes to the triggers of one bundle.
type Finder struct {
	Root *vfs.Root
	// Sysroot is "", or the directory that holds the system that was built against.
	Sysroot string
	// Dir is where the relative paths of the user's recipes start.
	Dir string
	// PrivateDir is the directory of the tree that only this bundle sees.
	PrivateDir string
	// Excludes reports whether the user leaves out a file that lies below dir.
	Excludes func(dir, file string) bool
	// KeptAt returns the place in the tree of a directory that an input holds.
	KeptAt func(dir string) (string, bool)

	uses map[useKey]*Use
}

type useKey struct {
	recipe *Recipe
	site   site
	app    string
}

// Trigger is a shipped library or program that a recipe is for.
type Trigger struct {
	Name   string // its soname, or else its file's name
	Source vfs.Entry
	// App is the place of the macOS app that it is shipped in, if any.
	App string
}

// Use is a recipe applied to one installation of its runtime.
type Use struct {
	*Recipe
	Triggers []Trigger
	// Parts holds those that the build host has.
	Parts []*Part
	// App is the place of the macOS app that gets the parts, if any. Its Resources
	// serve as the private directory.
	App string

	root       *vfs.Root
	site       site
	privateDir string
	// mirrored is the directory of the build host that a private prefix stands
	// for. It is empty if nothing moves to one.
	mirrored string
}

// Part is a part of a recipe, as it was found.
type Part struct {
	*manifest.RecipePart
	Dir   string // on the build host
	Files []File
	// Dest is its directory in the tree. A part that keeps its position has none.
	Dest string
	// InInputs is set if an input holds the directory, and Stays if it does not move.
	InInputs, Stays bool
	// Triggered is set once a trigger is shipped that the part is for.
	Triggered bool
	// LeftOut says why the part is not shipped.
	LeftOut string
	// OriginFile is the file whose package is the origin of those that have none.
	OriginFile string
}

// IsShipped reports whether the bundle holds files of the part.
func (p *Part) IsShipped() bool { return p.Triggered && p.LeftOut == "" && len(p.Files) > 0 }

// Size is the number of bytes in the part's files.
func (p *Part) Size() (size int64) {
	for _, file := range p.Files {
		if file.SameAs == "" {
			size += file.Source.Info.Size()
		}
	}
	return size
}

// Apply applies a recipe to a trigger, for which {here} is the given directory.
// It returns the parts that are to be shipped and were not before. The use is nil
// if a required part is missing.
func (f *Finder) Apply(r *Recipe, trigger Trigger, here string) (*Use, []*Part, error) {
	s := f.siteOf(trigger.Name, here)
	key := useKey{r, r.distinguishing(s), trigger.App}
	use := f.uses[key]
	if use == nil {
		var err error
		if use, err = f.find(r, trigger, s); use == nil {
			return nil, nil, err
		}
		if f.uses == nil {
			f.uses = map[useKey]*Use{}
		}
		f.uses[key] = use
	}
	if !use.hasTrigger(trigger.Source.Path) {
		use.Triggers = append(use.Triggers, trigger)
	}
	var added []*Part
	for _, part := range use.Parts {
		if part.Triggered || len(part.When) > 0 && !rules.MatchAny(part.When, trigger.Name) {
			continue
		}
		part.Triggered = true
		if part.IsShipped() {
			added = append(added, part)
		}
	}
	return use, added, nil
}

// distinguishing reduces a site to what tells two installations apart. A program
// and its library lie in different directories, and belong to one.
func (r *Recipe) distinguishing(s site) site {
	if !r.keepsPositions() {
		s.here = ""
	}
	usesVersion := func(p manifest.RecipePart) bool { return strings.Contains(strings.Join(p.From, ""), "{version}") }
	if !slices.ContainsFunc(r.Parts, usesVersion) {
		s.version = ""
	}
	return s
}

func (u *Use) hasTrigger(source string) bool {
	return slices.ContainsFunc(u.Triggers, func(t Trigger) bool { return t.Source.Path == source })
}

func (f *Finder) find(r *Recipe, trigger Trigger, s site) (*Use, error) {
	var stated []statedPath
	if slices.ContainsFunc(r.Parts, func(p manifest.RecipePart) bool { return len(p.Stated) > 0 }) {
		var err error
		if stated, err = statedPaths(vfs.HostContent(trigger.Source)); err != nil {
			return nil, fmt.Errorf("%s: %w", trigger.Source.Path, vfs.Cause(err))
		}
	}
	use := &Use{Recipe: r, root: f.Root, site: s, privateDir: f.PrivateDir, App: trigger.App}
	if use.App != "" {
		use.privateDir = use.inApp("Resources")
	}
	for i := range r.Parts {
		part := &Part{RecipePart: &r.Parts[i], Dir: f.findDir(&r.Parts[i], s, stated)}
		if part.Dir == "" && part.Required {
			return nil, nil
		}
		if part.Dir == "" {
			continue
		}
		part.Dest, part.InInputs = f.KeptAt(part.Dir)
		if part.InInputs || !part.InputsOnly {
			use.Parts = append(use.Parts, part)
		}
	}
	use.place()
	claimed := map[string]bool{}
	for _, part := range use.Parts {
		part.LeftOut = r.whyLeftOut(part)
		if part.MadeFrom != "" {
			part.OriginFile = f.firstMatch(part.Dir, part.MadeFrom)
		}
		if err := f.listFiles(r, part, claimed); err != nil {
			return nil, err
		}
	}
	return use, nil
}

func (r *Recipe) whyLeftOut(part *Part) string {
	switch {
	case part.InInputs:
		return "" // only --exclude takes files out of an input
	case slices.Contains(r.Without, part.Name):
		return "it was turned off"
	case slices.Contains(r.With, part.Name):
		return ""
	}
	return part.Optional
}

// place gives each part its directory in the tree.
func (u *Use) place() {
	if u.PrivatePrefix && slices.ContainsFunc(u.Parts, func(p *Part) bool { return !p.InInputs }) {
		u.mirrored = u.site.prefix
		for _, part := range u.Parts {
			for !vfs.Contains(u.mirrored, part.Dir) {
				u.mirrored = path.Dir(u.mirrored)
			}
		}
	}
	for _, part := range u.Parts {
		switch {
		case part.KeepPosition:
			part.Dest = ""
		case u.mirrored != "":
			part.Dest = u.inPrivatePrefix(part.Dir)
		case part.InInputs:
			part.Stays = true
		case u.App != "" && part.InApp != "":
			part.Dest = u.inApp(part.InApp)
		default:
			part.Dest = path.Join(u.privateDir, cmp.Or(part.To, u.Name+"-"+part.Name))
		}
	}
}

func (u *Use) inApp(name string) string { return path.Join(u.App, "Contents", name) }

func (u *Use) inPrivatePrefix(source string) string {
	return path.Join(u.privateDir, u.Name+"-prefix", vfs.Relative(u.mirrored, source))
}

// ProgramDir returns the directory to which a trigger that is a program has to
// move, or "" if it may lie anywhere.
func (u *Use) ProgramDir(trigger Trigger) string {
	if u.mirrored == "" {
		return ""
	}
	return u.inPrivatePrefix(path.Dir(trigger.Source.Path))
}

// WritesBesidePrograms reports whether the programs that load a trigger are best
// moved to the private directory, where a file can lie beside them.
func (u *Use) WritesBesidePrograms() bool {
	return slices.ContainsFunc(u.Write, func(file manifest.RecipeFile) bool { return file.BesideProgram }) &&
		slices.ContainsFunc(u.Parts, (*Part).IsShipped)
}

// Missing names the parts that the user asked for, and of which no file was found.
func (u *Use) Missing() (names []string) {
	for _, wanted := range u.Recipe.Parts {
		found := slices.ContainsFunc(u.Parts, func(p *Part) bool { return p.Name == wanted.Name && len(p.Files) > 0 })
		// A built-in recipe lists what any installation may have.
		expected := !u.BuiltIn && wanted.Optional == "" && !wanted.InputsOnly
		if !found && (expected || slices.Contains(u.With, wanted.Name)) {
			names = append(names, wanted.Name)
		}
	}
	return names
}

// placeOf returns what a placeholder stands for in the tree. A part has no place
// unless something is shipped to its directory.
func (u *Use) placeOf(name string) (string, bool) {
	if name == privateName {
		return u.privateDir, true
	}
	i := slices.IndexFunc(u.Parts, func(p *Part) bool { return p.Name == name })
	if i < 0 {
		return "", false
	}
	dest := u.Parts[i].Dest
	return dest, slices.ContainsFunc(u.Parts, func(p *Part) bool { return p.Dest == dest && p.IsShipped() })
}
