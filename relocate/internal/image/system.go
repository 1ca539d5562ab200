package image

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// A system is the part of an image without a base that stands for a distribution.
type system struct {
	plan.Image
	build  *source.Build
	bundle *plan.Bundle
	libDir string
	// placeOf leads from each library of this machine that was copied to its copy.
	placeOf map[string]string
}

// copySystem takes the build's copies of the loader and of every library that
// the bundle leaves to its target, but for drivers.
func copySystem(build *source.Build, bundle *plan.Bundle) (*plan.Image, error) {
	s := &system{build: build, bundle: bundle, libDir: "/usr/lib/" + arch.Named(bundle.Arch).Triplet, placeOf: map[string]string{}}
	s.System, s.Libraries = vfs.NewTree(), map[string]string{}
	for _, name := range s.wantedStandIns() {
		if err := s.addLibrary(name, bundle.StandIns[name]); err != nil {
			return nil, err
		}
	}
	if err := s.addRestOfGlibc(); err != nil {
		return nil, err
	}
	s.reportAbsent()
	return &s.Image, s.addLicenses()
}

// wantedStandIns leaves out drivers, and the libraries that only those need.
func (s *system) wantedStandIns() []string {
	wanted := map[string]bool{}
	var want func(name string)
	want = func(name string) {
		file := s.bundle.StandIns[name]
		if wanted[name] || file == "" || rules.For(name).Kind == rules.Driver {
			return
		}
		wanted[name] = true
		for _, needed := range s.neededBy(file) {
			want(needed)
		}
	}
	for name := range s.bundle.StandIns {
		if rules.For(name).Kind == rules.Libc {
			want(name)
		}
	}
	for _, library := range s.bundle.Needed {
		if !library.Class.IsShipped() {
			want(library.Name)
		}
	}
	return slices.Sorted(maps.Keys(wanted))
}

func (s *system) neededBy(file string) []string {
	entry, err := s.build.Root.Resolve(file)
	if err != nil {
		return nil
	}
	object, err := s.build.ELF.Get(s.build.Root, entry)
	if err != nil {
		return nil
	}
	return object.Needed
}

// addLibrary stores a library under its soname. A loader is stored under its
// path, and a second name for one file is a link.
func (s *system) addLibrary(name, file string) error {
	entry, err := s.build.Root.Resolve(file)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	place := name
	if !path.IsAbs(name) {
		place = path.Join(s.libDir, name)
	}
	if s.System.Get(vfs.Name(place)) != nil {
		return nil
	}
	node := &vfs.Node{Mode: 0o755, Content: vfs.HostContent(entry)}
	if earlier := s.placeOf[entry.Path]; earlier != "" {
		node = vfs.NewLink(earlier)
	} else {
		s.placeOf[entry.Path] = place
	}
	if !path.IsAbs(name) {
		s.Libraries[name] = place
	}
	return s.System.Put(vfs.Name(place), node)
}

// addRestOfGlibc adds what glibc opens by itself, and the parts of it that a
// driver may need.
func (s *system) addRestOfGlibc() error {
	libc := s.bundle.StandIns["libc.so.6"]
	if libc == "" {
		return nil
	}
	glibc, dir := rules.Glibc(), path.Dir(libc)
	names := glibc.Libraries
	if s.imports(glibc.Unwinder.Symbols, nil) {
		names = append(slices.Clip(names), glibc.Unwinder.Soname)
	}
	for _, name := range names {
		if s.build.Root.Real(dir+"/"+name) == "" {
			continue
		}
		if err := s.addLibrary(name, dir+"/"+name); err != nil {
			return err
		}
	}
	for _, data := range glibc.Data {
		if !s.imports(data.Symbols, data.Except) {
			continue
		}
		if err := s.addData(data, dir); err != nil {
			return err
		}
	}
	return nil
}

// imports reports whether a binary of the image imports any of some functions.
func (s *system) imports(symbols, except []string) bool {
	return slices.ContainsFunc(s.bundle.Binaries, func(b *plan.Binary) bool {
		return b.ELF != nil && !slices.Contains(except, b.Soname()) &&
			slices.ContainsFunc(b.ELF.Imports, func(i elffile.Import) bool { return slices.Contains(symbols, i.Name) })
	})
}

// addData copies a directory of glibc's to the path that is compiled into glibc.
func (s *system) addData(data rules.GlibcData, libcDir string) error {
	for _, dir := range data.Places(strings.TrimPrefix(libcDir, s.build.Sysroot)) {
		if real := s.build.Root.Real(s.build.Sysroot + dir); real != "" {
			return s.copyDir(real, strings.TrimPrefix(real, s.build.Sysroot))
		}
	}
	return nil
}

func (s *system) copyDir(from, to string) error {
	for _, child := range s.build.Root.ReadDir(from) {
		entry, err := s.build.Root.Resolve(from + "/" + child.Name())
		switch {
		case err != nil:
			return fmt.Errorf("%s/%s: %w", from, child.Name(), err)
		case child.IsDir():
			err = s.copyDir(entry.Path, to+"/"+child.Name())
		case entry.Info.Mode().IsRegular():
			err = s.System.Put(vfs.Name(to+"/"+child.Name()), &vfs.Node{Mode: 0o644, Content: vfs.HostContent(entry)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reportAbsent fails a plan that needs a library of which the build has no copy.
func (s *system) reportAbsent() {
	for _, d := range s.bundle.Libraries {
		if d.Class != manifest.Declared || d.Source != "" || rules.For(d.Soname).Kind == rules.Driver {
			continue
		}
		f := verify.Finding{
			Code: code.MissingLibrary, Severity: verify.Error, Library: d.Soname,
			Message: "an image without a base has to hold " + d.Soname + ", and the build has no copy of it",
			Fix:     "name an image that has it with --base, or its directory with --library-path",
		}
		if d.Optional {
			f.Severity, f.Message = verify.Warning, "the image lacks "+d.Soname+", as the build has no copy of it, so the plugins that need it will not load"
		}
		s.bundle.Report.Add(f)
	}
}

// addLicenses adds the licence texts of the copied libraries, since the image ships them.
func (s *system) addLicenses() error {
	files := slices.Sorted(maps.Keys(s.placeOf))
	database := origin.Open(s.build.Root, s.build.Sysroot)
	owners := database.Owners(files)
	var unknown []string
	for _, file := range files {
		texts := database.License(owners[file], file).Files
		if len(texts) == 0 {
			unknown = append(unknown, s.placeOf[file])
		}
		for _, text := range texts {
			dir := "usr/share/doc/" + path.Base(file)
			if text.Common {
				dir = "usr/share/common-licenses"
			} else if owners[file] != nil {
				dir = "usr/share/doc/" + owners[file].Name
			}
			if err := s.System.Put(path.Join(dir, text.Name), &vfs.Node{Mode: 0o644, Content: vfs.HostContent(text.Entry)}); err != nil {
				return err
			}
		}
	}
	if len(unknown) > 0 {
		s.bundle.Report.Add(verify.Finding{
			Code: code.UnknownLicense, Severity: verify.Warning, File: unknown[0], Files: unknown,
			Message: "no licence text was found for some system libraries that the image holds",
			Fix:     "check that you may ship them, and add their licences under contents; or name a base image with --base",
		})
	}
	return nil
}
