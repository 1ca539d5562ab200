package install

// A change to a prefix is a list of steps, written down before the first is
// taken. The journal's name says how far the change has come, and each step's
// two hidden files say how far that step has:
//
//	staging   new files are written under hidden names. To recover, delete them.
//	swapping  each old file gets a hidden name, and the new one takes its place.
//	          To recover, swap back, which leads to staging.
//	done      the old files are deleted. To recover, go on.
//
// A versioned change has one step that is the switch. Programs may start in the
// new version as soon as it is taken, so from then on, to recover is to go on.
//
// Recovering can itself be interrupted anywhere.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

const hiddenPrefix = ".bundle-install."

// A phase is the journal's name in the prefix.
type phase string

const (
	drafted  phase = hiddenPrefix + "draft" // the journal may be incomplete
	staging  phase = hiddenPrefix + "staging"
	swapping phase = hiddenPrefix + "swapping"
	done     phase = hiddenPrefix + "done"
)

type journal struct {
	Schema int    `json:"schema"`
	Bundle string `json:"bundle"`
	// Created is as in a receipt.
	Created int    `json:"created,omitempty"`
	Steps   []step `json:"steps"`
	// Emptied lists directories to remove at the end, the deepest first.
	Emptied []string `json:"emptied,omitempty"`
}

// A step takes away what is at a path, puts something there, or both.
type step struct {
	Path string `json:"path"`
	// Stash holds its hidden files. It is the nearest directory that is there
	// before and after the change, and so on the same file system.
	Stash string `json:"stash"`
	Old   bool   `json:"old,omitempty"`
	New   bool   `json:"new,omitempty"`
	// Switch marks the step after which the change is never undone.
	Switch bool `json:"switch,omitempty"`

	node       *vfs.Node
	attributes vfs.Attributes
	// time is zero for the present.
	time time.Time
	role manifest.Role
	// sync makes a new file wait for the disk, as one that replaces another does anyway.
	sync bool
}

func (j *journal) hiddenNames(i int) (oldName, newName string) {
	stem := path.Join(j.Steps[i].Stash, hiddenPrefix)
	return fmt.Sprint(stem, "old", i), fmt.Sprint(stem, "new", i)
}

// apply makes a change, or leaves the prefix as it was.
func (s *site) apply(ctx context.Context, j *journal) error {
	if len(j.Steps)+len(j.Emptied) == 0 {
		return nil
	}
	err := s.begin(j)
	if err == nil {
		err = s.stage(ctx, j)
	}
	if err == nil {
		err = s.swap(ctx, j)
	}
	if err != nil && s.pending() == swapping && s.hasSwitched(j) {
		if _, err := s.recover(); err != nil {
			s.tell(fmt.Sprintf("the new version is in use, but %v; the next install, uninstall or list will finish the change", err))
		}
		return nil
	}
	if err != nil {
		if _, undoErr := s.recover(); undoErr != nil {
			return fmt.Errorf("%w\n%w; the next install, uninstall or list will try again", explain(err), undoErr)
		}
		return fmt.Errorf("%w; nothing was changed", explain(err))
	}
	if err := s.finish(j); err != nil {
		s.tell(fmt.Sprintf("the change is made, but %v; the next install, uninstall or list will tidy up", err))
	}
	return nil
}

func (s *site) begin(j *journal) error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	if err := s.write(context.Background(), string(drafted), step{Old: true, node: &vfs.Node{Mode: 0o644, Content: vfs.Bytes(data)}}); err != nil {
		return s.failure("writing to", ".", err)
	}
	return s.enter(drafted, staging)
}

func (s *site) enter(from, to phase) error {
	return s.failure("writing to", ".", s.rename(string(from), string(to)))
}

func (s *site) failure(doing, name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s %s: %w", doing, path.Join(s.path, name), publish.WithoutPath(s.path, err))
	}
	return nil
}

func (s *site) stage(ctx context.Context, j *journal) error {
	var indexes []int
	for i, step := range j.Steps {
		if step.New {
			indexes = append(indexes, i)
		}
	}
	return parallel.Each(ctx, indexes, func(i int) error {
		_, name := j.hiddenNames(i)
		return s.failure("writing", j.Steps[i].Path, s.write(ctx, name, j.Steps[i]))
	})
}

func (s *site) swap(ctx context.Context, j *journal) error {
	if err := s.enter(staging, swapping); err != nil {
		return err
	}
	// With its hidden name as a second link, an old file is replaced by one
	// rename, and a program that starts meanwhile never finds it missing.
	linked := make([]bool, len(j.Steps))
	for i, step := range j.Steps {
		if oldName, _ := j.hiddenNames(i); step.Old && step.New && !step.node.Mode.IsDir() {
			err := s.do(func() error {
				linked[i] = s.root.Link(step.Path, oldName) == nil
				return nil
			})
			if err != nil {
				return s.failure("changing", step.Path, err)
			}
		}
	}
	for i, step := range j.Steps {
		oldName, newName := j.hiddenNames(i)
		err := context.Cause(ctx)
		if err == nil && step.Switch {
			return s.swapOnward(j)
		}
		if err == nil && step.Old && !linked[i] {
			err = s.rename(step.Path, oldName)
		}
		if err == nil && step.New {
			err = s.rename(newName, step.Path)
		}
		if err != nil {
			return s.failure("changing", step.Path, err)
		}
	}
	return s.enter(swapping, done)
}

func (j *journal) switchIndex() int {
	return slices.IndexFunc(j.Steps, func(s step) bool { return s.Switch })
}

// hasSwitched holds only while swapping, when every new file has been written.
func (s *site) hasSwitched(j *journal) bool {
	i := j.switchIndex()
	if i < 0 {
		return false
	}
	_, newName := j.hiddenNames(i)
	return !s.exists(newName)
}

// swapOnward takes the switch and the steps after it, unless they have been
// taken. As none will be undone, a file is simply renamed over the old one.
func (s *site) swapOnward(j *journal) error {
	for i := j.switchIndex(); i < len(j.Steps); i++ {
		step := j.Steps[i]
		oldName, newName := j.hiddenNames(i)
		if step.New && !s.exists(newName) {
			continue
		}
		var err error
		if inTheWay := !step.New || s.isDir(newName) || s.isDir(step.Path); step.Old && inTheWay && s.exists(step.Path) {
			err = s.rename(step.Path, oldName)
		}
		if err == nil && step.New {
			err = s.rename(newName, step.Path)
		}
		if err != nil {
			return s.failure("changing", step.Path, err)
		}
	}
	return s.enter(swapping, done)
}

func (s *site) swapBack(j *journal) error {
	for i, step := range slices.Backward(j.Steps) {
		oldName, newName := j.hiddenNames(i)
		if step.Old && !s.exists(oldName) {
			continue // it was not begun, or is undone
		}
		var err error
		// One file is renamed over another, so that the path is never missing.
		inTheWay := !step.Old || s.isDir(oldName) || s.isDir(step.Path)
		if step.New && inTheWay && !s.exists(newName) && s.exists(step.Path) && !s.holdsFiles(step.Path) {
			err = s.rename(step.Path, newName)
		}
		if err == nil && step.Old {
			// Renaming does nothing if both names are one file's.
			if err = s.rename(oldName, step.Path); err == nil {
				err = s.remove(oldName)
			}
		}
		if err != nil {
			return s.failure("restoring", step.Path, err)
		}
	}
	return s.enter(swapping, staging)
}

func (s *site) unstage(j *journal) error {
	for i, step := range j.Steps {
		if _, newName := j.hiddenNames(i); step.New {
			if err := s.remove(newName); err != nil {
				return s.failure("removing", newName, err)
			}
		}
	}
	return s.failure("removing", string(staging), s.remove(string(staging)))
}

func (s *site) finish(j *journal) error {
	for i, step := range j.Steps {
		if oldName, _ := j.hiddenNames(i); step.Old {
			if err := s.do(func() error { return s.root.RemoveAll(oldName) }); err != nil {
				return s.failure("removing", oldName, err)
			}
		}
	}
	if err := s.removeEmptyDirs(j.Emptied); err != nil {
		return err
	}
	return s.failure("removing", string(done), s.remove(string(done)))
}

func (s *site) removeEmptyDirs(dirs []string) error {
	for _, dir := range dirs {
		if s.isDir(dir) && !s.holdsFiles(dir) {
			// One that has become a mount point has to stay.
			if err := s.remove(dir); err != nil && !errors.Is(err, syscall.EBUSY) {
				return s.failure("removing", dir, err)
			}
		}
	}
	return nil
}

// pending returns the phase of a change that was interrupted, or "".
func (s *site) pending() phase {
	for _, p := range []phase{drafted, staging, swapping, done} {
		if s.root != nil && s.exists(string(p)) {
			return p
		}
	}
	return ""
}

// recover finishes or undoes a change that was interrupted, and says which.
func (s *site) recover() (outcome string, _ error) {
	p := s.pending()
	switch p {
	case "":
		return "", nil
	case drafted:
		return "", s.failure("removing", string(p), s.remove(string(p)))
	}
	j, err := decode[journal](vfs.NewRoot(vfs.Dir(s.path)), "/"+string(p))
	if err == nil {
		err = j.check()
	}
	if err != nil {
		return "", s.failure("reading", string(p), err)
	}
	s.created = max(s.created, j.Created)
	if p == swapping && s.hasSwitched(j) {
		if err := s.swapOnward(j); err != nil {
			return "", err
		}
		p = done
	}
	if p == done {
		return "finished an interrupted change to " + j.Bundle, s.finish(j)
	}
	if p == swapping {
		if err := s.swapBack(j); err != nil {
			return "", err
		}
	}
	return "undid an interrupted change to " + j.Bundle, s.unstage(j)
}

func (j *journal) check() error {
	names := slices.Clone(j.Emptied)
	for _, step := range j.Steps {
		names = append(names, step.Path, path.Join(step.Stash, hiddenPrefix))
	}
	return checkInside(names...)
}
