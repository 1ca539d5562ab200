// Package ldso models the dynamic loaders of glibc and musl: which file each
// needed name leads to, and whether every symbol binds. It runs nothing.
//
// The same model finds a build's libraries and judges the result at a target.
// It reports facts; turning them into advice is the verify package's job.
package ldso

import (
	"sync"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
)

// System is a root directory, a machine and an environment to load programs in.
// Its fields must not change after the first use. It is safe for concurrent use.
type System struct {
	Root  *vfs.Root
	Store *Store
	// Known holds the objects of files that are described rather than present.
	Known map[vfs.ID]func() *Object
	Machine

	// Sysroot is the directory of Root that holds the system's own files.
	Sysroot string
	// LibraryPath and Preload are LD_LIBRARY_PATH and LD_PRELOAD.
	LibraryPath []string
	Preload     []string
	// WorkDir is where relative paths start. If it is empty they lead nowhere.
	WorkDir string

	// AddedPaths holds directories that files search as if they were written at the
	// end of their own search paths. The keys are the files' paths without links.
	AddedPaths map[string]AddedPath

	// Reindexed is set if ldconfig has run since the cache file was written.
	Reindexed bool

	// LaunchOf, if set, says how the program was started that would load a library
	// which is loaded on its own. It returns the zero value if that has no stub.
	LaunchOf func(library *Loaded) Launch
	// StubsIgnoreHost makes each stub choose all that its bundle carries.
	StubsIgnoreHost bool

	// Redirect, if set, may replace the outcome of each search. It returns the
	// path to load instead, or "". by is nil for the interpreter.
	Redirect func(by *Loaded, name string, found *Search) string

	setups   parallel.Memo[setupKey, *Setup]
	confOnce sync.Once
	confDirs []string

	namesReadAhead sync.Map
}

// AddedPath extends the search path of one file.
type AddedPath struct {
	Dirs []string
	// AsRPath makes it an RPATH for a file that has no search path of its own.
	AsRPath bool
}

// Machine is what the loader learns from the processor and the kernel. Zero
// values mean unknown.
type Machine struct {
	ISALevel int      `json:"isa_level,omitempty"` // x86-64-v1 to v4
	SVE      bool     `json:"sve,omitempty"`       // on arm64
	Platform string   `json:"platform,omitempty"`  // AT_PLATFORM, if it depends on the CPU
	Hwcaps   []string `json:"hwcaps,omitempty"`    // legacy capability directories
	Kernel   string   `json:"kernel,omitempty"`
	PageSize uint64   `json:"page_size,omitempty"`
}
