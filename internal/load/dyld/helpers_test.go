package dyld

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

// A mac is a workspace seen as the root directory of a system.
type mac struct {
	*machotest.Workspace
	t *testing.T
}

func newMac(t *testing.T, c machotest.Toolchain, script string, tools ...string) mac {
	t.Helper()
	m := mac{machotest.New(t, c, tools...), t}
	m.Sh(script)
	return m
}

// An option changes the system before a load.
type option func(*System)

func (m mac) withSDK(s *System) {
	m.t.Helper()
	var err error
	if s.SDK, err = OpenSDK(vfs.Dir(m.Path("sdk"))); err != nil {
		m.t.Fatal(err)
	}
}

func onRelease(text string) option {
	return func(s *System) { s.Release, _ = machofile.ParseVersion(text) }
}

// tryLoad loads each slice of a file.
func (m mac) tryLoad(name string, options ...option) (processes []*Process, err error) {
	m.t.Helper()
	s := &System{Root: vfs.NewRoot(vfs.Dir(m.Dir)), Store: &Store{}}
	for _, option := range options {
		option(s)
	}
	entry, err := s.Root.Resolve(name)
	if err != nil {
		return nil, err
	}
	object, err := s.Store.Get(s.Root, entry)
	if err != nil {
		return nil, err
	}
	for _, image := range object.Images {
		p, err := s.Load(name, image)
		if err != nil {
			return nil, err
		}
		processes = append(processes, p)
	}
	return processes, nil
}

func (m mac) load(name string, options ...option) *Process {
	m.t.Helper()
	processes, err := m.tryLoad(name, options...)
	if err != nil {
		m.t.Fatal(err)
	}
	return processes[0]
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func loaded(p *Process) string {
	var files []string
	for _, l := range p.Images {
		files = append(files, l.Real)
	}
	return strings.Join(files, " ")
}

func places(l *Loaded, need int) string {
	return strings.Join(l.Needs[need].Search.Describe(l, func(l *Loaded) string { return path.Base(l.Real) }), "; ")
}

// faults lists what is missing or unproven in a process, apart from the assumed.
func faults(p *Process) string {
	var list []string
	for _, l := range p.Images {
		for _, need := range l.Needs {
			if !need.Found() {
				list = append(list, map[bool]string{true: "absent ", false: "missing "}[need.Weak]+path.Base(need.Path))
			}
		}
		b := p.Bind(l)
		for kind, imports := range map[string][]Unbound{"unresolved": b.Unresolved, "null": b.Null, "unchecked": b.Unchecked, "host": b.FromHost} {
			for _, imp := range imports {
				list = append(list, fmt.Sprint(kind, " ", imp.Name))
			}
		}
	}
	slices.Sort(list)
	return strings.Join(list, ", ")
}
