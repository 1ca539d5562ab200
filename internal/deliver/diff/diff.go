// Package diff compares two releases. It lists what differs, and reports what
// worked with the old one and would not work with the new one.
package diff

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Result is a comparison. Its report holds what would break.
type Result struct {
	*verify.Report
	Old     Side     `json:"old"`
	New     Side     `json:"new"`
	Changes []Change `json:"changes"`
}

// Side sums up one release.
type Side struct {
	Path  string `json:"path"`
	Files int    `json:"files"`
	Size  int64  `json:"size"` // of the files, unpacked
}

// Change is one thing that differs. Old is empty if it was added, and New if it was removed.
type Change struct {
	Topic Topic  `json:"topic"`
	Name  string `json:"name"`
	Old   string `json:"old,omitempty"`
	New   string `json:"new,omitempty"`
}

// Topic is what a change is about.
type Topic string

// The topics, in the order of [Result.Changes].
const (
	Floor    Topic = "floor"
	Hardware Topic = "hardware"
	Relation Topic = "relation"
	Library  Topic = "library"
	File     Topic = "file"
)

// Options adjusts a comparison. What the new release's record accepts is accepted too.
type Options struct {
	Strict bool
	Accept []manifest.Acceptance
}

// Compare reads two subjects. An error means that one of them could not be read.
func Compare(ctx context.Context, oldPath, newPath string, options Options) (*Result, error) {
	before, err := read(ctx, oldPath)
	if err != nil {
		return nil, err
	}
	after, err := read(ctx, newPath)
	if err != nil {
		return nil, err
	}
	result := &Result{Report: verify.NewReport(options.Strict), Old: before.side(oldPath), New: after.side(newPath), Changes: []Change{}}
	if err := result.Accept(slices.Concat(options.Accept, after.accept)...); err != nil {
		return nil, err
	}
	result.Programs, result.Libraries = after.report.Programs, after.report.Libraries
	result.addChanges(Floor, before.floors(), after.floors())
	result.addChanges(Hardware, before.hardware(), after.hardware())
	if before.metadata != nil && after.metadata != nil {
		result.addChanges(Relation, relations(before.metadata), relations(after.metadata))
	}
	result.addChanges(Library, before.libraryStates(), after.libraryStates())
	result.addFileChanges(before.files, after.files)
	for _, find := range breaks {
		result.Add(find(before, after)...)
	}
	return result, nil
}

func (r *release) side(path string) Side {
	side := Side{Path: path, Files: len(r.files)}
	for _, f := range r.files {
		side.Size += f.size
	}
	return side
}

// states holds a description of each thing of one topic, by its name.
type states map[string]string

func sortedNames[Value any](before, after map[string]Value) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Result) addChanges(topic Topic, before, after states) {
	for _, name := range sortedNames(before, after) {
		if before[name] != after[name] {
			r.Changes = append(r.Changes, Change{topic, name, before[name], after[name]})
		}
	}
}

func (r *Result) addFileChanges(before, after map[string]file) {
	for _, name := range sortedNames(before, after) {
		was, is := before[name], after[name]
		if was == is {
			continue
		}
		change := Change{File, name, was.describe(is), is.describe(was)}
		if change.Old == change.New {
			change.New += ", with other contents"
		}
		r.Changes = append(r.Changes, change)
	}
}

// describe gives a file's size, and its mode if the other has another.
func (f file) describe(other file) string {
	switch {
	case f == file{}:
		return ""
	case f.mode&fs.ModeSymlink != 0:
		return "link to " + f.content
	case other != file{} && f.mode != other.mode:
		return fmt.Sprintf("%s, mode %04o", text.Size(f.size), vfs.UnixMode(f.mode))
	}
	return text.Size(f.size)
}

func (r *release) floors() states {
	floors := states{"architecture": strings.Join(r.systems, ", ")}
	for _, floor := range r.report.Floor {
		floors[floor.Name] = floor.Version
	}
	return floors
}

func (r *release) hardware() states {
	all, h := states{}, r.report.Hardware
	if h == nil {
		return all
	}
	if h.CPU != nil {
		all["processor"] = h.CPU.Level
	}
	for _, floor := range h.GPUs {
		all[gpuLabel(floor)+": compiled code"] = strings.Join(floor.Compiled, " ")
		for _, ptx := range floor.PTX {
			all[gpuLabel(floor)+": PTX with driver "+ptx.Driver.Version] = strings.Join(ptxGPUs(ptx), " ")
		}
		if floor.Driver != nil {
			all[gpuLabel(floor)+": driver"] = floor.Driver.Version
		}
	}
	return all
}

func gpuLabel(floor manifest.GPUFloor) string {
	if floor.Plugin != "" {
		return floor.Vendor + " GPUs of " + floor.Plugin
	}
	return floor.Vendor + " GPUs"
}

const laterGPUs = "later ones"

func ptxGPUs(ptx manifest.PTXFloor) []string {
	if ptx.Later {
		return append(slices.Clip(ptx.GPUs), laterGPUs)
	}
	return ptx.GPUs
}

// relations names each relation by its field and first package, so that a new
// version of one shows as one change.
func relations(p *pkgmeta.Package) states {
	all := states{}
	for field, list := range map[string][]string{"depends": p.Depends, "provides": p.Provides, "conflicts": p.Conflicts, "breaks": p.Breaks, "replaces": p.Replaces} {
		for _, relation := range slices.Sorted(slices.Values(list)) {
			name := field + " " + relation[:strings.IndexAny(relation+" ", " <=>")]
			all[name] = strings.TrimPrefix(all[name]+", "+relation, ", ")
		}
	}
	return all
}

func (r *release) libraryStates() states {
	all := states{}
	for soname, lib := range r.libraries {
		words := []string{"left to the target"}
		if lib.Class.IsShipped() {
			words = []string{"shipped", lib.Version}
		}
		if lib.Origin != nil && lib.Origin.Package != "" {
			words = append(words, "from", lib.Origin.Package, lib.Origin.Version)
		}
		if !lib.Constraint.IsZero() {
			words = append(words, lib.Constraint.String())
		}
		if lib.Optional {
			words = append(words, "(optional)")
		}
		all[soname] = strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	}
	return all
}
