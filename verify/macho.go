package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/rules/code"
)

// What only dyld has: signatures, slices, compatibility versions, and system
// libraries without a file.

var defectAdvice = map[dyld.DefectKind]struct {
	code Code
	fix  string
}{
	dyld.Unsigned:       {code.BadSignature, "sign it: codesign -s - FILE"},
	dyld.BadSignature:   {code.BadSignature, "if the change was meant, sign it again: codesign -f -s - FILE"},
	dyld.Untrusted:      {code.BadSignature, "sign the program and its libraries with one identity"},
	dyld.DuplicateRPath: {code.DuplicatePath, "any edit by `bundle patch` or `bundle pack` drops the repeat"},
	dyld.DuplicateDylib: {code.DuplicatePath, "link it again, naming each library once"},
	dyld.WrongPlatform:  {code.WrongArchitecture, "build it for macOS"},
	dyld.NewerOS:        {code.MinimumOS, "build it with a lower -mmacosx-version-min"},
	dyld.Incomplete:     {code.BadLibrary, "link it again"},
	dyld.Unmodelled:     {code.UncheckedSymbols, ""},
}

func checkDefects(in *inspection, o *load.Object) {
	for _, defect := range in.MachO.Defects(o.MachO) {
		switch defect.Kind {
		case dyld.Untrusted:
			// What is packed is often signed for release afterwards.
			defect.Fatal = defect.Fatal && !in.beforeShipping
		case dyld.NewerOS:
			defect.Fatal = in.Dyld.Release != 0
		}
		advice, label := defectAdvice[defect.Kind], in.label(o)
		p := problem{code: advice.code, cause: fmt.Sprint(o.Real, defect.Kind), severity: Warning,
			message: fmt.Sprintf("%s (%s): %s", label, in.MachO.Arch, defect.Detail),
			fix:     strings.Replace(advice.fix, "FILE", text.ShellWord(label), 1)}
		if defect.Fatal {
			p.severity = Error
		}
		in.report(o, p)
	}
}

func checkCompatibilityVersion(in *inspection, by *load.Object, need *load.Need) {
	if has, outdated := need.MachO.Outdated(); outdated {
		in.report(by, problem{code: code.LibraryTooOld, cause: need.Provider.Real, severity: Warning, library: need.Soname(),
			message: fmt.Sprintf("%s has compatibility version %s, below the %s that it was linked against; macOS 11 and earlier refuse that",
				in.label(need.Provider), has, need.MachO.Compatibility),
			fix: "use the library that it was built with"})
	}
}

func wordAssumed(f *Finding, all []*problem) {
	var names []string
	for _, p := range all {
		names = append(names, path.Base(p.library))
	}
	f.Message = "system libraries have no file, so these and their symbols are assumed: " + text.Some(distinct(names), 6)
	f.Library, f.Chain, f.Files, f.Fix = "", nil, nil, "to check them, name an SDK with --target"
}

// isSliceFor reports whether a library is the part of its file that a host would
// load. An ELF file has only one.
func isSliceFor(library *subject.Loadable, host load.Host) bool {
	if library.MachO == nil {
		return true
	}
	slice := library.MachO.Slice(host.Process.MachO.Arch)
	return slice != nil && slice.Arch == library.Image.MachO.Arch
}

// checkSlices reports the architectures of its hosts that a plugin has no slice for.
func (in *inspection) checkSlices(plugin *subject.Loadable, hosts []load.Host) {
	lacking := slices.DeleteFunc(slices.Clone(hosts), func(host load.Host) bool { return plugin.MachO.Slice(host.Process.MachO.Arch) != nil })
	severity, file := Error, in.Label(plugin.Name)
	if len(lacking) < len(hosts) {
		severity = Warning
	}
	for _, host := range lacking {
		in.report(nil, problem{code: code.BadPlugin, cause: plugin.Path, severity: severity, file: file, fix: "build it for every architecture of its host",
			message: fmt.Sprintf("%s has no slice for %s, in which %s runs", file, host.Process.MachO.Arch, in.label(host.Process.Main()))})
	}
}

// lacksRPath reports whether a library is missing that a program's rpaths could lead to.
func (in *inspection) lacksRPath() bool {
	return slices.ContainsFunc(in.problems, func(p *problem) bool { return p.code == code.MissingLibrary && strings.HasPrefix(p.library, "@") })
}

// isBoundToProgram reports whether the main object takes symbols from whichever
// program loads it, as one that was linked with -bundle_loader does.
func (in *inspection) isBoundToProgram() bool {
	return in.MachO != nil && slices.ContainsFunc(in.Main().MachO.Imports, func(imp machofile.Import) bool { return imp.Ordinal == machofile.MainProgram })
}
