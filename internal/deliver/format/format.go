// Package format says what a kind of artifact has to provide. Each kind is a
// package below this one.
package format

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/inspect/installable"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Format turns a plan into one kind of artifact.
type Format interface {
	// Prepare makes every refusal. It writes nothing, and changes nothing in the job.
	Prepare(job Job) (*Artifact, error)
}

// Checker is a Format that can refuse a manifest before the work of planning.
type Checker interface {
	Check(*manifest.Manifest) error
}

// Job is a plan, and the time that its artifacts carry.
type Job struct {
	*plan.Bundle
	Time time.Time
	// Lose reports what the artifact cannot keep of a file, which is named as in a plan.Change.
	Lose func(loss Loss, path, had string)
	// Targets are the systems that packages have to install on. They are open only during Prepare.
	Targets []Target
}

// Target is a system as the plan's architecture sees it.
type Target struct {
	*target.Target
	View *target.View
}

// TopDir names the one directory that an archive holds. A part has that of its main package.
func (j Job) TopDir() string {
	return cmp.Or(j.Request.PartOf, j.Request.Name) + "-" + j.Request.Version
}

// FileName returns NAME_VERSION_OS_ARCH and a suffix.
func (j Job) FileName(suffix string) string {
	return fmt.Sprintf("%s_%s_%s_%s%s", j.Request.Name, j.Request.Version, j.OS, j.Arch, suffix)
}

// OutputDir returns where the artifacts go.
func (j Job) OutputDir() string { return j.Request.Path(j.Request.Output) }

// OutputPath returns where the artifact with a name goes.
func (j Job) OutputPath(name string) string {
	return strings.TrimRight(j.OutputDir(), "/") + "/" + name
}

// Artifact is a file or directory that is ready to be written.
type Artifact struct {
	Name     string
	Findings []verify.Finding
	// Write produces a file. Without it the artifact is a directory that holds Files.
	Write func(context.Context, *Output) error
	Files *vfs.Tree
	// Compression is that of the files in it. Artifacts with the same one share the work.
	Compression compress.Setting
	// CheckPlace, if set, refuses what lies at the artifact's path. It runs again just before the rename.
	CheckPlace func() error
	// Package is the name that a package manager knows it by, if any. Files are then from "/".
	Package string
	// Version is the package's in full, as a relation on it would give it.
	Version string
	// Candidate is what the package manager would judge it by, for a deb or rpm.
	Candidate *installable.Candidate
}

// ReadSmallFile reads a script, a key or a checksums file.
func ReadSmallFile(name string) ([]byte, error) {
	const maxSize = 16 << 20
	return vfs.ReadHostFile(name, maxSize)
}
