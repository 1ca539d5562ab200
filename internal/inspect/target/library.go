package target

import (
	"cmp"
	"debug/elf"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
)

// Library is one shared object of a profile.
type Library struct {
	Arch      string   `json:"arch"`
	Soname    string   `json:"soname,omitempty"`
	Needed    []string `json:"needed,omitempty"`
	Filters   []string `json:"filters,omitempty"`
	Auxiliary []string `json:"auxiliary,omitempty"`
	RPath     []string `json:"rpath,omitempty"`
	RunPath   []string `json:"runpath,omitempty"`

	Flags1          uint64 `json:"flags_1,omitempty"`
	LargestPage     uint64 `json:"largest_page,omitempty"` // set if below 64 KiB
	ExecutableStack bool   `json:"executable_stack,omitempty"`
	ISALevel        int    `json:"isa_level,omitempty"`
	MinKernel       string `json:"min_kernel,omitempty"`
	Stub            bool   `json:"stub,omitempty"`
	// StaticTLS is the size of its thread-local variables, if they take static TLS.
	StaticTLS uint64 `json:"static_tls,omitempty"`
	// Package and PackageVersion come from the system's package manager.
	Package        string      `json:"package,omitempty"`
	PackageVersion string      `json:"package_version,omitempty"`
	Loader         *ldso.Build `json:"loader,omitempty"`

	Defines []string            `json:"defines,omitempty"` // version nodes, oldest first
	Needs   map[string][]string `json:"needs,omitempty"`   // version nodes by library
	Exports []Symbols           `json:"exports,omitempty"`
	Imports []Symbols           `json:"imports,omitempty"` // strong ones only
}

// Symbols is a set of names that have all else in common.
type Symbols struct {
	traits
	Names string `json:"names"` // one per line
}

type traits struct {
	Version  string `json:"version,omitempty"`
	File     string `json:"file,omitempty"`
	Hidden   bool   `json:"hidden,omitempty"`
	Indirect bool   `json:"indirect,omitempty"`
	Lazy     bool   `json:"lazy,omitempty"`
}

const largestPage = 64 << 10

func describe(o *ldso.Object) *Library {
	l := &Library{
		Arch: arch.Of(&o.Header).Name, Soname: o.Soname, Needed: o.Needed, Filters: o.Filters, Auxiliary: o.Auxiliary,
		RPath: o.RPath, RunPath: o.RunPath, ExecutableStack: o.WantsExecutableStack(), ISALevel: o.ISALevel,
		MinKernel: strings.Clone(o.MinKernel), Stub: rules.For(o.Soname).Kind == rules.Driver && o.IsStub(), Needs: map[string][]string{},
	}
	l.Flags1, _ = o.Value(elf.DT_FLAGS_1)
	if o.Relocations.StaticTLS {
		l.StaticTLS = o.TLSSize()
	}
	if o.Kind != elffile.Library {
		l.Flags1 |= uint64(elf.DF_1_PIE) // it cannot serve as a library
	}
	for size := uint64(largestPage); !o.FitsPages(size); size /= 2 {
		l.LargestPage = size / 2
	}
	for _, def := range o.Defs {
		if !def.Base {
			l.Defines = append(l.Defines, strings.Clone(def.Name))
		}
	}
	for _, need := range o.Needs {
		for _, version := range need.Versions {
			if file := strings.Clone(need.File); !version.Weak {
				l.Needs[file] = append(l.Needs[file], strings.Clone(version.Name))
			}
		}
	}
	exports, imports := map[traits][]string{}, map[traits][]string{}
	for name, def := range o.Symbols.Exports() {
		if key := (traits{Version: def.Version, Hidden: def.Hidden, Indirect: def.Indirect}); !def.AddressOnly {
			exports[key] = append(exports[key], name)
		}
	}
	for _, imp := range o.Imports {
		if key := (traits{Version: imp.Version, File: imp.VersionFile, Lazy: imp.Lazy}); !imp.Weak {
			imports[key] = append(imports[key], imp.Name)
		}
	}
	l.Exports, l.Imports = group(exports), group(imports)
	return l
}

// group copies the strings, which would otherwise keep a whole string table alive.
func group(names map[traits][]string) (groups []Symbols) {
	for key, list := range names {
		slices.Sort(list)
		key.Version, key.File = strings.Clone(key.Version), strings.Clone(key.File)
		groups = append(groups, Symbols{key, strings.Clone(strings.Join(list, "\n"))})
	}
	slices.SortFunc(groups, func(a, b Symbols) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.Names, b.Names))
	})
	return groups
}

// object rebuilds what the loader model reads from a file.
func (l *Library) object() *ldso.Object {
	a := arch.Named(l.Arch)
	stack := elf.ProgHeader{Type: elf.PT_GNU_STACK}
	if l.ExecutableStack {
		stack.Flags = elf.PF_X
	}
	o := &ldso.Object{
		File: &elffile.File{
			Header: elffile.Header{Class: a.Class, Data: a.Data, Machine: a.Machine, Type: elf.ET_DYN},
			Kind:   elffile.Library,
			// An address that is off by one page fits no larger page.
			Progs:   []elf.ProgHeader{{Type: elf.PT_LOAD, Vaddr: l.LargestPage}, stack, {Type: elf.PT_TLS, Memsz: l.StaticTLS}},
			Dynamic: []elffile.Dyn{{Tag: elf.DT_FLAGS_1, Val: l.Flags1}},
			Linkage: elffile.Linkage{Soname: l.Soname, Needed: l.Needed, Filters: l.Filters, Auxiliary: l.Auxiliary, RPath: l.RPath, RunPath: l.RunPath},
		},
		Symbols:   exportTable(sync.OnceValue(l.indexExports)),
		Versioned: len(l.Defines)+len(l.Needs) > 0,
		ISALevel:  l.ISALevel, MinKernel: l.MinKernel, Build: l.Loader, Stub: l.Stub,
		Relocations: elffile.Relocations{StaticTLS: l.StaticTLS > 0},
	}
	for _, name := range l.Defines {
		o.Defs = append(o.Defs, elffile.VersionDef{Name: name})
	}
	for _, file := range slices.Sorted(maps.Keys(l.Needs)) {
		need := elffile.VersionNeed{File: file}
		for _, name := range l.Needs[file] {
			need.Versions = append(need.Versions, elffile.NeededVersion{Name: name})
		}
		o.Needs = append(o.Needs, need)
	}
	for _, set := range l.Imports {
		for name := range strings.SplitSeq(set.Names, "\n") {
			o.Imports = append(o.Imports, elffile.Import{Key: elffile.NewKey(name), Version: set.Version, VersionFile: set.File, Call: set.Lazy, Lazy: set.Lazy})
		}
	}
	return o
}

func (l *Library) indexExports() map[string][]elffile.Definition {
	index := map[string][]elffile.Definition{}
	for _, set := range l.Exports {
		oldest := len(l.Defines) > 0 && set.Version == l.Defines[0]
		only := []elffile.Definition{{Version: set.Version, Oldest: oldest, Hidden: set.Hidden, Indirect: set.Indirect}}
		for name := range strings.SplitSeq(set.Names, "\n") {
			if earlier := index[name]; earlier != nil {
				index[name] = append(earlier, only...) // copies the shared one, which is full
			} else {
				index[name] = only
			}
		}
	}
	return index
}

type exportTable func() map[string][]elffile.Definition

func (t exportTable) Definitions(dst []elffile.Definition, key elffile.Key) []elffile.Definition {
	return append(dst, t()[key.Name]...)
}

func (t exportTable) Exports() iter.Seq2[string, elffile.Definition] {
	return func(yield func(string, elffile.Definition) bool) {
		for _, name := range slices.Sorted(maps.Keys(t())) {
			for _, def := range t()[name] {
				if !yield(name, def) {
					return
				}
			}
		}
	}
}
