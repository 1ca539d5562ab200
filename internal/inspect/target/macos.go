package target

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/machofile"
)

// The bases of macOS targets, whose system libraries have no files.
const (
	Assumed Basis = "assumed"
	SDK     Basis = "SDK stubs"
)

const macOSPrefix = "macos:"

// MacOS is a release of macOS, or its SDK.
type MacOS struct {
	Release machofile.Version
	SDK     *dyld.SDK
}

func (t *Target) chooseRelease() error {
	release, err := machofile.ParseVersion(strings.TrimPrefix(t.Name, macOSPrefix))
	if oldest, _ := machofile.ParseVersion("10.9"); err != nil || release < oldest {
		return errors.New("a release of macOS is written as in macos:13 or macos:10.15, from 10.9 on")
	}
	t.MacOS = &MacOS{Release: release}
	return nil
}

// chooseSDK reports whether the target's directory is an SDK.
func (t *Target) chooseSDK() (bool, error) {
	sdk, err := dyld.OpenSDK(vfs.Dir(t.Dir))
	if errors.Is(err, dyld.ErrNotSDK) {
		return false, nil
	}
	t.MacOS = &MacOS{SDK: sdk}
	return true, err
}

// MacView returns the target as Mach-O files see it, or nil if it is a Linux
// system. This host can stand for a Mac wherever it runs, as a cross build's
// libraries lie on it.
func (t *Target) MacView() *View {
	switch {
	case t.IsHost():
		workDir, _ := syscall.Getwd()
		return &View{FS: vfs.Host, Basis: Assumed, WorkDir: workDir}
	case t.IsBare():
		return &View{FS: vfs.NewTree(), Basis: Assumed}
	case t.MacOS == nil:
		return nil
	case t.MacOS.SDK != nil:
		return &View{FS: vfs.NewTree(), Basis: SDK}
	}
	return &View{FS: vfs.NewTree(), Basis: Assumed}
}

// Dyld returns the target's loader over a root.
func (t *Target) Dyld(root *vfs.Root, store *dyld.Store) *dyld.System {
	system := &dyld.System{Root: root, Store: store}
	if t.MacOS != nil {
		system.SDK, system.Release = t.MacOS.SDK, t.MacOS.Release
	}
	return system
}

func (m *MacOS) summary(name string) *Summary {
	if m.SDK != nil {
		return &Summary{Name: name, System: fmt.Sprint("macOS SDK ", m.SDK.Version), Basis: SDK}
	}
	return &Summary{Name: name, System: fmt.Sprint("macOS ", m.Release), Basis: Assumed}
}
