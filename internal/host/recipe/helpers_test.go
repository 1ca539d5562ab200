package recipe

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// A host is a directory that stands for the build host. Its binaries are only
// their strings, which is all that this package reads of one.
type host struct {
	*testkit.Workspace
	t       *testing.T
	sysroot string
	kept    string // the directory that an input holds
}

func newHost(t *testing.T, files ...string) *host {
	t.Helper()
	h := &host{Workspace: testkit.New(t), t: t}
	for _, name := range files {
		h.Write(name, name)
	}
	return h
}

// binary writes a file that holds some C strings, in which @ stands for the directory.
func (h *host) binary(name string, constants ...string) {
	h.Write(name, strings.ReplaceAll("code\x00"+strings.Join(constants, "\x00")+"\x00end", "@", h.Dir))
}

func (h *host) finder() *Finder {
	return &Finder{
		Root: vfs.NewRoot(vfs.HostWithSysroot(h.sysroot)), Sysroot: h.sysroot, Dir: h.Dir, PrivateDir: "lib/app",
		Excludes: func(_, file string) bool { return path.Ext(file) == ".excluded" },
		KeptAt: func(dir string) (string, bool) {
			if h.kept == "" {
				return "", false
			}
			return vfs.Within(h.Path(h.kept), dir)
		},
	}
}

func (h *host) trigger(name string) Trigger {
	h.t.Helper()
	source, err := vfs.NewRoot(vfs.Host).Resolve(h.Path(name))
	if err != nil {
		h.t.Fatal(name, err)
	}
	return Trigger{Name: path.Base(name), Source: source}
}

func parse(t *testing.T, yaml string) []manifest.Recipe {
	t.Helper()
	m, err := manifest.Parse([]byte("recipes: " + yaml))
	if err != nil {
		t.Fatal(err)
	}
	return m.Recipes
}

// apply applies the named recipe, with the manifest's entries, to each trigger.
func (h *host) apply(name, entries string, triggers ...string) (use *Use) {
	h.t.Helper()
	recipes, err := Select(parse(h.t, entries))
	if err != nil {
		h.t.Fatal(err)
	}
	r, finder := recipes[slices.Index(namesOf(recipes), name)], h.finder()
	for _, file := range triggers {
		trigger := h.trigger(file)
		if !r.IsTriggeredBy(trigger.Name) {
			h.t.Fatalf("%s does not trigger %s", file, name)
		}
		if use, _, err = finder.Apply(r, trigger, path.Dir(trigger.Source.Path)); err != nil {
			h.t.Fatal(err)
		}
	}
	return use
}

// placed returns a binary of the host at a place in the tree.
func (h *host) placed(name, dest string, loadedBy ...*Binary) *Binary {
	trigger := h.trigger(name)
	return &Binary{Name: trigger.Name, Source: trigger.Source, Path: dest, Origin: "$ORIGIN", LoadedBy: loadedBy}
}

func program(dest string) *Binary { return &Binary{Name: path.Base(dest), Path: dest, Program: true} }

func tell(t *testing.T, use *Use, layout ...*Binary) *Instructions {
	t.Helper()
	told, err := use.Tell(layout)
	if err != nil {
		t.Fatal(err)
	}
	return told
}

// shipped lists the paths in the tree, with "name=other" for a second name.
func shipped(use *Use) (names []string) {
	for _, part := range use.Parts {
		for _, file := range part.Files {
			if part.IsShipped() {
				names = append(names, strings.TrimSuffix(path.Join(part.Dest, file.Name)+"="+file.SameAs, "="))
			}
		}
	}
	return names
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
