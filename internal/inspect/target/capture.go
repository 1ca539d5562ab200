package target

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

// CaptureOptions adjusts what a profile covers.
type CaptureOptions struct {
	// Dirs are captured in addition to those that the loader searches.
	Dirs []string
	// PlatformOnly leaves out all but glibc, libstdc++ and libgcc_s, and
	// the paths of packages below /usr/share.
	PlatformOnly bool
}

// A capture walks from the loaders to every library that they could be led to.
type capture struct {
	CaptureOptions
	*Profile
	system  *ldso.System
	setups  map[string]*ldso.Setup // by the loader's real path
	pending []vfs.Entry
	seen    map[string]bool
}

// Capture describes a target for use where its files are not at hand.
func (t *Target) Capture(ctx context.Context, options CaptureOptions) (*Profile, error) {
	view, err := t.View(ctx, arch.Named(runtime.GOARCH))
	if err != nil {
		return nil, err
	}
	if view.Profile != nil {
		return view.Profile, nil
	}
	c := &capture{
		CaptureOptions: options, system: view.System(view.FS, new(ldso.Store)),
		setups: map[string]*ldso.Setup{}, seen: map[string]bool{},
		Profile: &Profile{
			Format: profileFormat, Schema: profileSchema,
			Links: map[string]string{}, Files: map[string][]byte{}, Libraries: map[string]*Library{},
		},
	}
	if view.RealMachine {
		c.Machine, c.GPUs = &view.Machine, view.GPUs
	}
	c.LibraryPath = slices.DeleteFunc(slices.Clone(view.LibraryPath), ldso.IsRelative)
	c.System, c.Decompressors = SystemName(c.system.Root), Decompressors(view)
	c.addLoaders()
	if len(c.setups) == 0 {
		return nil, withName(t.Name, errors.New("it holds no dynamic loader, so it is not the root of a Linux system"))
	}
	c.addSearchedDirs()
	c.captureDatabases()
	for len(c.pending) > 0 {
		if err := c.readPending(ctx); err != nil {
			return nil, err
		}
	}
	c.addPackages()
	slices.Sort(c.Profile.Dirs)
	return c.Profile, nil
}

func (c *capture) addLoaders() {
	for _, a := range arch.All() {
		for libc, name := range map[ldso.Libc]string{ldso.Glibc: a.Interpreter, ldso.Musl: a.MuslInterpreter()} {
			if real := c.system.Root.Real(name); real != "" {
				c.setups[real] = c.system.SetupOf(name, libc, a)
				c.addFile(name)
			}
		}
	}
}

func (c *capture) addSearchedDirs() {
	dirs := slices.Concat(c.CaptureOptions.Dirs, c.LibraryPath, c.system.ConfiguredDirs())
	for _, setup := range c.setups {
		dirs = append(dirs, setup.Dirs...)
		for _, file := range setup.CachedPaths() {
			dirs = append(dirs, path.Dir(file))
		}
	}
	for _, dir := range dirs {
		c.addDir(dir)
	}
	if conf := c.system.ConfiguredDirs(); len(conf) > 0 {
		c.Files["/etc/ld.so.conf"] = []byte(strings.Join(conf, "\n") + "\n")
	}
	for _, setup := range c.setups {
		c.addConfig(setup.CacheFile())
		c.addConfig("/etc/ld.so.preload")
		for _, name := range setup.Preloads() {
			if path.IsAbs(name) && !c.PlatformOnly {
				c.addFile(name)
			}
		}
	}
}

func (c *capture) addConfig(name string) {
	if data, err := c.system.Root.ReadFile(name, maxProfileSize/16); err == nil && !c.PlatformOnly {
		entry, _ := c.follow(name)
		c.Files[entry.Path] = data
	}
}

// follow records the links on the way to a path, and returns where it leads.
func (c *capture) follow(name string) (vfs.Entry, bool) {
	root := c.system.Root
	entry, err := root.Resolve(name)
	if err != nil {
		return entry, false
	}
	for prefix := name; prefix != ""; prefix = prefix[:strings.LastIndexByte(prefix, '/')] {
		dir, base := path.Split(prefix)
		link := path.Join(root.Real(dir), base)
		if target, err := fs.ReadLink(root.FS(), vfs.Name(link)); err == nil && c.Links[link] == "" {
			c.Links[link] = target
			if !path.IsAbs(target) {
				target = path.Dir(link) + "/" + target
			}
			c.follow(target)
		}
	}
	return entry, true
}

func (c *capture) addDir(name string) {
	if !path.IsAbs(name) {
		return
	}
	dir, ok := c.follow(name)
	if !ok || !dir.Info.IsDir() || c.seen[dir.Path] {
		return
	}
	c.seen[dir.Path] = true
	c.Profile.Dirs = append(c.Profile.Dirs, dir.Path)
	for _, entry := range c.system.Root.ReadDir(dir.Path) {
		name := entry.Name()
		if strings.Contains(name, ".so") && (!c.PlatformOnly || isPlatformFile(name)) {
			c.addFile(dir.Path + "/" + name)
		}
	}
	for _, setup := range c.setups {
		for _, subdir := range setup.Subdirs() {
			c.addDir(dir.Path + "/" + subdir)
		}
	}
}

func isPlatformFile(name string) bool { return rules.For(name).IsPlatform() && name != "libc.so" }

func (c *capture) addFile(name string) {
	if entry, ok := c.follow(name); ok && entry.Info.Mode().IsRegular() && !c.seen[entry.Path] {
		c.seen[entry.Path] = true
		c.pending = append(c.pending, entry)
	}
}

// readPending describes the files found so far. Their search paths may add more.
func (c *capture) readPending(ctx context.Context) error {
	entries := c.pending
	c.pending = nil
	libraries, err := parallel.Map(ctx, entries, func(entry vfs.Entry) (*Library, error) {
		object, err := c.system.Peek(entry)
		if err != nil || arch.Of(&object.Header) == nil || len(object.Dynamic) == 0 {
			return nil, nil //nolint:nilerr // the loader cannot use it either, and the profile says so
		}
		return describe(object), nil
	})
	for i, library := range libraries {
		name := entries[i].Path
		if library == nil {
			c.Files[name] = []byte("not a library")
			continue
		}
		c.Libraries[name] = library
		if setup := c.setups[name]; setup != nil {
			library.Loader = &setup.Build
		}
		anchored := func(entry string) string {
			if rest, ok := ldso.CutOrigin(entry); ok {
				return path.Dir(name) + rest
			}
			return entry
		}
		for _, entry := range slices.Concat(library.RPath, library.RunPath) {
			c.addDir(anchored(entry))
		}
		for _, needed := range library.Needed {
			if file := anchored(needed); path.IsAbs(file) {
				c.addFile(file)
			}
		}
	}
	return err
}

func (c *capture) addPackages() {
	for name, pkg := range origin.Open(c.system.Root, "").Owners(slices.Sorted(maps.Keys(c.Libraries))) {
		c.Libraries[name].Package, c.Libraries[name].PackageVersion = pkg.Name, pkg.Upstream
	}
}
