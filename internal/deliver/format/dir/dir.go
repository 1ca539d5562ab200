// Package dir delivers the tree as a directory.
package dir

import (
	"fmt"
	"os"

	"github.com/bundle/bundle/internal/deliver/format"
)

// Format is the directory NAME-VERSION.
type Format struct{}

// Prepare keeps the artifact from taking the place of the user's files.
// NAME-VERSION is also what source directories are called.
func (Format) Prepare(job format.Job) (*format.Artifact, error) {
	name := job.OutputPath(job.TopDir())
	if info, err := os.Lstat(name); err == nil {
		if _, err := os.Lstat(name + "/" + job.Record.Path()); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s exists, and is not an earlier artifact: it has no %s; move it, or choose another output directory", name, job.Record.Path())
		}
	}
	return &format.Artifact{Name: job.TopDir(), Files: job.Tree.Tree}, nil
}
