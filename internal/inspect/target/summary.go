package target

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"

	"github.com/bundle/bundle/internal/host/devices"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

// Summary is what is known of a target, in brief.
type Summary struct {
	Name   string `json:"name"`
	System string `json:"system,omitempty"`
	Basis  Basis  `json:"basis"`
	// Source says how a built-in target is known.
	Source string `json:"source,omitempty"`
	// Ceilings gives the highest number of each family of platform version nodes.
	Ceilings      map[string]string                      `json:"ceilings"`
	Machine       *ldso.Machine                          `json:"machine,omitempty"`
	GPUs          devices.GPUs                           `json:"gpus,omitzero"`
	Loaders       map[string]*ldso.Build                 `json:"loaders,omitempty"` // by path
	LibraryPath   []string                               `json:"library_path,omitempty"`
	Decompressors map[archive.Kind][]archive.Compression `json:"decompressors,omitempty"`
	Libraries     []string                               `json:"libraries,omitempty"`
}

// CeilingFamilies lists the families of version nodes that tell platforms apart.
var CeilingFamilies = []string{"GLIBC", "GLIBCXX", "CXXABI", "GCC"}

// BuiltinSummaries lists the built-in targets, with their ceilings for amd64.
func BuiltinSummaries() (summaries []*Summary) {
	for _, b := range Builtins() {
		summaries = append(summaries, &Summary{Name: b.Name, System: b.Summary, Basis: b.Basis(), Source: b.Source, Ceilings: b.Ceilings})
	}
	return summaries
}

// Describe summarises a target of any kind.
func Describe(ctx context.Context, name string) (_ *Summary, err error) {
	t, err := Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	if t.MacOS != nil {
		return t.MacOS.summary(name), nil
	}
	view, err := t.View(ctx, arch.Named(runtime.GOARCH))
	if err != nil {
		return nil, err
	}
	profile, err := t.Capture(ctx, CaptureOptions{PlatformOnly: true})
	if err != nil {
		return nil, err
	}
	summary := profile.Summary(name, view.Basis)
	if builtin := FindBuiltin(name); builtin != nil {
		summary.Source = builtin.Source
	}
	return summary, nil
}

// Summary describes the profile.
func (p *Profile) Summary(name string, basis Basis) *Summary {
	s := &Summary{
		Name: name, System: p.System, Basis: basis, Machine: p.Machine, GPUs: p.GPUs, LibraryPath: p.LibraryPath, Decompressors: p.Decompressors,
		Ceilings: map[string]string{}, Loaders: map[string]*ldso.Build{},
	}
	if basis != Files {
		s.Libraries = slices.Sorted(maps.Keys(p.Libraries))
	}
	for file, library := range p.Libraries {
		if library.Loader != nil {
			s.Loaders[file] = library.Loader
		}
		for _, node := range library.Defines {
			family, number := rules.SplitNode(node)
			if rules.For(library.Soname).IsPlatform() && slices.Contains(CeilingFamilies, family) && rules.CompareNumbers(number, s.Ceilings[family]) > 0 {
				s.Ceilings[family] = number
			}
		}
	}
	return s
}
