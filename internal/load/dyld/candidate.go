package dyld

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bundle/bundle/internal/object/machofile"
)

// stepCost is roughly the memory that a step takes beside its path.
const stepCost = 256

// try takes one step of a search, unless the search is over.
func (s *searcher) try(step Step) {
	if s.done() {
		return
	}
	p := s.process
	p.searched += stepCost + len(step.Path)
	if p.searched > searchLimit {
		p.failure = errSearchLimit
		return
	}
	if step.Path != "" {
		step.Note = s.open(step.Path)
	}
	s.Steps = append(s.Steps, step)
	if s.Path != "" {
		s.Via = step.Via
	}
}

// open accepts a candidate, or returns a note if its absence needs explaining.
// Unlike the loaders of Linux, dyld goes on after any unusable file.
func (s *searcher) open(file string) (note string) {
	p := s.process
	if l := p.byName[file]; l != nil {
		s.Path, s.image = l.Path, l.Image
		return ""
	}
	switch {
	case path.IsAbs(file):
	case p.restricted:
		return "a hardened or restricted program may not use a relative path"
	case p.System.WorkDir == "":
		return "depends on the working directory"
	default:
		file = p.System.WorkDir + "/" + file
	}
	if name := path.Clean(file); IsSystemPath(name) {
		note = s.openLibrary(name)
		if s.done() {
			return ""
		}
	}

	entry, err := p.System.Root.Resolve(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return note
	}
	var object *Object
	if err == nil {
		object, err = p.System.Store.Get(p.System.Root, entry)
	}
	if err != nil {
		s.Skipped = append(s.Skipped, Rejection{file, err.Error(), err})
	} else if reason := s.unloadable(object); reason != "" {
		s.Skipped = append(s.Skipped, Rejection{Path: file, Reason: reason})
	} else {
		s.Path, s.image = file, object.Image(p.Arch)
	}
	return ""
}

func (s *searcher) openLibrary(name string) (note string) {
	p := s.process
	library, known := p.library(name), KnownAt(name)
	switch {
	case library != nil:
		s.Path, s.library = name, library
		return ""
	case known != nil && known.Since > p.Release:
		s.TooNew = known
		return fmt.Sprintf("new in macOS %s", known.Since)
	case p.System.SDK != nil:
		return "not in the SDK"
	}
	return "no well-known system library"
}

// assumeLibrary ends a search that found nothing, if one of the system paths that
// it tried is likely to hold a library that the table lacks. That has to come last,
// or an rpath into the system would seem to hold every library.
func (s *searcher) assumeLibrary() {
	system := s.process.System
	for i, step := range s.Steps {
		name := path.Clean(step.Path)
		if s.done() || len(s.Skipped) > 0 || step.Via == ViaFallback || !IsSystemPath(name) {
			continue
		}
		isPlausible := system.SDK == nil && s.TooNew == nil && isPlausibleLibrary(name, step.Via)
		if isPlausible || system.Vouches != nil && system.Vouches(name, s.process.Arch) {
			step.Note = ""
			s.Steps = append(slices.Delete(s.Steps, i, i+1), step)
			s.Path, s.Via, s.library = name, step.Via, &Library{Path: name, Assumed: true, Known: KnownAt(name)}
			return
		}
	}
}

// unloadable says why a file cannot meet the request, or "". Faults that an edit
// or a signature can mend are left to [Process.Defects], so that such a file is
// still found.
func (s *searcher) unloadable(o *Object) string {
	image := o.Image(s.process.Arch)
	if image == nil {
		var has []string
		for _, slice := range o.Slices {
			has = append(has, string(slice.Arch))
		}
		return fmt.Sprintf("it is for %s, not %s", strings.Join(has, " and "), s.process.Arch)
	}
	switch {
	case image.Kind == machofile.Bundle && !s.dlopen:
		return "it is a bundle, which only dlopen can load"
	case image.Kind == machofile.Program || image.Kind == machofile.Static:
		return "it is a program, not a library"
	case !image.Kind.IsDynamic():
		return "it is an object or debug file"
	}
	return otherPlatform(image)
}

func otherPlatform(image *Image) string {
	if _, ok := image.MacOS(); ok {
		return ""
	}
	return fmt.Sprintf("it is built for %s, not macOS", image.Builds[0].Platform)
}
