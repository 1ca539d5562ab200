package subject

import (
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/object/machofile"
)

// Loadable is a dynamic ELF member, or one slice of a Mach-O member, at its place.
type Loadable struct {
	*Member
	Image      load.Image
	Path, Real string
}

// Queue hands out a mount's binaries in the order in which they are to be
// loaded. A library may load only through what needs it, so programs come first,
// and a library is loaded on its own only if nothing else has loaded it.
type Queue struct {
	Programs []*Loadable
	// Libraries lists those that Next has yet to consider.
	Libraries []*Loadable
	loaded    map[loadedKey]bool
}

type loadedKey struct {
	real  string
	slice machofile.Arch
}

func keyOf(real string, image load.Image) loadedKey {
	if image.MachO != nil {
		return loadedKey{real, image.MachO.Arch}
	}
	return loadedKey{real: real}
}

// Queue returns a queue of all the mount's dynamic binaries.
func (m *Mount) Queue() (*Queue, error) {
	q := &Queue{loaded: map[loadedKey]bool{}}
	for _, member := range m.Binaries {
		if member.ELF != nil && !member.ELF.IsDynamic() || member.MachO != nil && !member.MachO.IsDynamic() {
			continue
		}
		file := m.Path(member.Name)
		images, err := m.Loader.Images(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Locate(member.Name), vfs.Cause(err))
		}
		for _, image := range images {
			l := &Loadable{member, image, file, m.System.Root.Real(file)}
			if image.IsProgram() {
				q.Programs = append(q.Programs, l)
			} else {
				q.Libraries = append(q.Libraries, l)
			}
		}
	}
	return q, nil
}

// Load starts a program, or loads a library on its own.
func (m *Mount) Load(l *Loadable) (*load.Process, error) {
	p, err := m.Loader.Load(l.Path, l.Image, l.Privileged)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.Locate(l.Name), err)
	}
	return p, nil
}

// MarkLoaded notes what a process has loaded.
func (q *Queue) MarkLoaded(p *load.Process) {
	for _, o := range p.Added() {
		q.loaded[keyOf(o.Real, o.Image)] = true
	}
}

// IsLoaded reports whether a marked process has loaded a binary.
func (q *Queue) IsLoaded(l *Loadable) bool { return q.loaded[keyOf(l.Real, l.Image)] }

// Next returns libraries that no process has loaded yet: those that no other such
// library names, or if they all name each other, the first. A library for which
// always holds is returned in any case. There are none once the queue is empty.
func (q *Queue) Next(always func(*Loadable) bool) (next []*Loadable) {
	pending := slices.DeleteFunc(q.Libraries, func(l *Loadable) bool { return q.IsLoaded(l) && !always(l) })
	needed := map[string]bool{}
	for _, l := range pending {
		for _, name := range l.Image.Needed() {
			needed[name] = true
		}
	}
	q.Libraries = nil
	for _, l := range pending {
		if needed[l.Image.Soname()] && !always(l) {
			q.Libraries = append(q.Libraries, l)
		} else {
			next = append(next, l)
		}
	}
	if len(next) == 0 && len(pending) > 0 {
		next, q.Libraries = pending[:1], pending[1:]
	}
	return next
}
