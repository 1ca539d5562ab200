// Package dir delivers the tree as a directory.
package dir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/manifest"
)

// Format is the directory NAME-VERSION.
type Format struct{}

// Traits keeps the directory whole.
func (Format) Traits() format.Traits { return format.Traits{HoldsAllParts: true} }

// Prepare implements format.Format.
func (Format) Prepare(job format.Job) (*format.Artifact, error) {
	const fix = "pack as root, or use a tarball or a package"
	for name, node := range job.Tree.All() {
		attributes, err := node.HostAttributes()
		if err == nil && attributes.OwnerErr != nil {
			err = job.LoseOwner(name, node, "the directory lacks the owners, as "+attributes.OwnerErr.Error(), fix)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w; %s", text.Printable(name), err, fix)
		}
		if attributes.CapabilitiesErr != nil {
			job.LoseCapabilities(name, node, "the directory lacks file capabilities, as "+attributes.CapabilitiesErr.Error(), fix)
		}
	}
	check := func() error { return checkReplaceable(job.OutputPath(job.TopDir()), job.Record.Path()) }
	return &format.Artifact{Name: job.TopDir(), Files: job.Tree.Tree, CheckPlace: check}, nil
}

// checkReplaceable lets an artifact take the place of an earlier one, and of
// nothing else. NAME-VERSION is also what source directories are called.
func checkReplaceable(dir, recordPath string) error {
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	root := vfs.NewRoot(vfs.Dir(dir))
	record, err := subject.ReadRecord(root, "/"+recordPath)
	if err != nil || !info.IsDir() {
		return fmt.Errorf("%s exists, and is not an earlier artifact: it has no readable %s; move it, or choose another output directory", dir, recordPath)
	}
	listed := map[string]manifest.File{recordPath: {Path: recordPath}}
	for _, file := range record.Files {
		listed[file.Path] = file
	}
	var strangers []string
	err = fs.WalkDir(vfs.Dir(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if file, found := listed[name]; !found {
			strangers = append(strangers, name)
		} else if isEditedConfig(dir, file) {
			strangers = append(strangers, "an edited "+name)
		}
		return nil
	})
	if err == nil && len(strangers) > 0 {
		return fmt.Errorf("%s holds %s, which its record does not list and replacing it would delete; move that away, or choose another output directory", dir, text.Some(strangers, 5))
	}
	return err
}

func isEditedConfig(dir string, file manifest.File) bool {
	if file.Link != "" || !file.Config && !vfs.Contains("etc", file.Path) {
		return false
	}
	entry := vfs.Entry{Path: dir + "/" + file.Path}
	var err error
	if entry.Info, err = os.Lstat(entry.Path); err != nil || !entry.Info.Mode().IsRegular() {
		return true
	}
	digest, err := vfs.HostContent(entry).SHA256(context.Background())
	return err != nil || digest != file.SHA256
}
