// Package dyld models the dynamic loader of macOS: which file each dylib path
// leads to, and whether every symbol binds. It runs nothing.
//
// Each slice of a fat file is loaded on its own: get the file from a [Store], and
// pass each of its images to [System.Load]. Then look at the Needs of every
// loaded image, at [Process.Defects] and at [Process.Bind]. These are facts;
// turning them into advice is the verify package's job.
//
// System libraries have no file. They are looked up in an [SDK] if there is one,
// and otherwise assumed from a table of well-known ones.
package dyld

import (
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/machofile"
)

// System is a root directory, a macOS and an environment to load programs in.
// Its fields must not change after the first use. It is safe for concurrent use.
type System struct {
	Root  *vfs.Root
	Store *Store

	// SDK, if set, says which system libraries exist and what they export.
	SDK *SDK
	// Release is the macOS to load on. Zero stands for the SDK's, or else for the
	// oldest that the main image claims to run on.
	Release machofile.Version

	// LeavesReleaseOpen is set if another check names the release. What only some
	// releases refuse is then not fatal here.
	LeavesReleaseOpen bool
	// Vouches, if set, is asked about a system path at which no library is known,
	// once a search has found nothing else.
	Vouches func(name string, arch machofile.Arch) bool
	// LibraryPath and FrameworkPath are DYLD_LIBRARY_PATH and DYLD_FRAMEWORK_PATH.
	LibraryPath, FrameworkPath []string
	// FallbackLibraryPath and FallbackFrameworkPath are their DYLD_FALLBACK_ forms.
	FallbackLibraryPath, FallbackFrameworkPath []string
	// WorkDir is where relative paths start. If it is empty they lead nowhere.
	WorkDir string

	// Redirect, if set, may replace the outcome of each search. It gets the path
	// found, which may be a system library's, or "", and returns the path to load.
	Redirect func(by *Loaded, name, found string) string
}

// major returns the version of a macOS release.
func major(n machofile.Version) machofile.Version { return n << 16 }

func (s *System) releaseFor(main *machofile.Slice) machofile.Version {
	release := s.Release
	if release == 0 && s.SDK != nil {
		release = s.SDK.Version
	}
	if release == 0 {
		build, _ := main.MacOS()
		release = build.MinOS
	}
	if main.Arch == machofile.ARM64 || main.Arch == machofile.ARM64E {
		return max(release, major(11)) // the first for Apple silicon
	}
	return max(release, major(10))
}
