// Package target opens the systems that a tree is judged against: this host, a
// root directory, an archive or image of one, a captured profile, or a built-in.
package target

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/devices"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/manifest"
)

// HostName is the name of the machine that bundle runs on.
const HostName = "host"

// Basis is what is known of a target.
type Basis string

// The bases, from the most knowledge to the least.
const (
	Files        Basis = "files"
	Captured     Basis = "profile"
	SymbolTables Basis = "symbol tables"
	LibcTables   Basis = "libc's symbol tables"
	Ceilings     Basis = "version ceilings"
)

// View is a target as programs of one architecture see it.
type View struct {
	FS    fs.FS
	Known map[vfs.ID]func() *ldso.Object
	Basis Basis

	Machine ldso.Machine
	// RealMachine is set if Machine describes one computer, rather than the
	// least that a distribution runs on.
	RealMachine bool
	GPUs        devices.GPUs

	LibraryPath, Preload []string
	WorkDir              string

	// Profile is the description behind FS, if the files are not at hand.
	Profile *Profile

	installed parallel.Memo[pkgmeta.Format, *pkgmeta.Database]
}

// PlatformOnly reports whether the target may have libraries that the view lacks.
func (v *View) PlatformOnly() bool {
	return v.Basis == SymbolTables || v.Basis == LibcTables || v.Basis == Ceilings
}

// System returns a loader over fsys, which is the view's or lies on top of it.
func (v *View) System(fsys fs.FS, store *ldso.Store) *ldso.System {
	return &ldso.System{
		Root: vfs.NewRoot(fsys), Store: store, Known: v.Known, Machine: v.Machine,
		LibraryPath: v.LibraryPath, Preload: v.Preload, WorkDir: v.WorkDir,
	}
}

// Target is an open target.
type Target struct {
	Name string
	// Dir is set if the target is a directory of this machine.
	Dir string
	// MacOS is set if the target is not a Linux system.
	MacOS *MacOS

	open     func(context.Context, *arch.Arch) (*View, error)
	bare     bool
	mutex    sync.Mutex
	views    map[*arch.Arch]*View
	archives []*archive.Archive
}

// IsHost reports whether the target is this machine, in this environment.
func (t *Target) IsHost() bool { return t.Name == HostName }

// Where names the target in a sentence.
func (t *Target) Where() string {
	switch {
	case t.IsBare():
		return "the build host"
	case t.IsHost():
		return "this host"
	}
	return t.Name
}

// Locate anchors the name of a target at a manifest's directory, if it is a path.
func Locate(name string, m *manifest.Manifest) string {
	if _, err := vfs.RealPath(m.Path(name)); err == nil && name != HostName {
		return m.Path(name)
	}
	return name
}

// Open opens a target by name or path. Names come first: ./host is a path.
func Open(ctx context.Context, name string) (*Target, error) {
	t := &Target{Name: name, views: map[*arch.Arch]*View{}}
	if err := t.choose(ctx); err != nil {
		return nil, fmt.Errorf("target %s: %w", name, vfs.Cause(err))
	}
	return t, nil
}

func (t *Target) choose(ctx context.Context) error {
	if t.IsHost() {
		t.open = func(_ context.Context, a *arch.Arch) (*View, error) { return hostView(a), nil }
		return nil
	}
	if strings.HasPrefix(t.Name, macOSPrefix) {
		return t.chooseRelease()
	}
	if builtin := FindBuiltin(t.Name); builtin != nil {
		t.open = func(_ context.Context, a *arch.Arch) (*View, error) { return builtin.view(a) }
		return nil
	}
	info, err := os.Stat(t.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unknownTarget(t.Name)
	case err != nil:
		return err
	case info.IsDir() && !archive.IsImageLayout(t.Name):
		return t.chooseDir()
	case !info.IsDir() && !info.Mode().IsRegular():
		return errors.New("not a regular file or a directory")
	}
	profile, err := ReadProfile(ctx, t.Name)
	if errors.Is(err, ErrNotProfile) {
		// Which image of several is meant depends on the programs to be checked.
		t.open = t.openArchive
		return nil
	}
	t.open = func(context.Context, *arch.Arch) (*View, error) { return profile.view(Captured) }
	return err
}

func unknownTarget(name string) error {
	var names []string
	for _, builtin := range Builtins() {
		names = append(names, builtin.Name)
	}
	if closest := text.Closest(name, append(names, HostName)); closest != "" && !strings.Contains(name, "/") {
		return fmt.Errorf("no such file or built-in target; the closest is %s, and `bundle target list` shows all", closest)
	}
	return errors.New("no such file or built-in target; `bundle target list` shows those")
}

func (t *Target) chooseDir() (err error) {
	if t.Dir, err = vfs.RealPath(t.Name); err != nil {
		return err
	}
	if isSDK, err := t.chooseSDK(); isSDK {
		return err
	}
	t.open = func(context.Context, *arch.Arch) (*View, error) { return &View{FS: vfs.Dir(t.Dir), Basis: Files}, nil }
	_, err = os.ReadDir(t.Dir)
	return err
}

func (t *Target) openArchive(ctx context.Context, a *arch.Arch) (*View, error) {
	opened, err := archive.Open(ctx, t.Name, a.Name)
	if err != nil {
		return nil, err
	}
	t.archives = append(t.archives, opened)
	return archiveView(opened), nil
}

// IsNative reports whether this machine's processor runs an architecture.
func IsNative(a *arch.Arch) bool {
	return a.Name == runtime.GOARCH || a.Name == "386" && runtime.GOARCH == "amd64"
}

func hostView(a *arch.Arch) *View {
	v := &View{
		FS: vfs.Host, Basis: Files,
		LibraryPath: ldso.SplitLibraryPath(os.Getenv("LD_LIBRARY_PATH")),
		Preload:     ldso.SplitPreload(os.Getenv("LD_PRELOAD")),
	}
	v.WorkDir, _ = syscall.Getwd()
	if IsNative(a) {
		v.Machine, v.RealMachine = ldso.ThisMachine(), true
		v.GPUs = devices.Read(os.DirFS("/"))
	}
	return v
}

// View returns the target as it is for one architecture.
func (t *Target) View(ctx context.Context, a *arch.Arch) (*View, error) {
	if t.MacOS != nil {
		return nil, fmt.Errorf("target %s: it is macOS, and this needs a Linux system", t.Name)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.views[a] == nil {
		view, err := t.open(ctx, a)
		if err != nil {
			return nil, fmt.Errorf("target %w", withName(t.Name, err))
		}
		t.views[a] = view
	}
	return t.views[a], nil
}

func withName(name string, err error) error {
	if strings.HasPrefix(err.Error(), name+":") {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Close releases the target's files.
func (t *Target) Close() error {
	var errs []error
	for _, opened := range t.archives {
		errs = append(errs, opened.Close())
	}
	t.archives = nil
	return errors.Join(errs...)
}
