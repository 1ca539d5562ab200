package verify

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/macbundle"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// What only dyld has: signatures, slices, compatibility versions, and system
// libraries without a file.

var defectAdvice = map[dyld.DefectKind]struct {
	code Code
	fix  string
}{
	dyld.Unsigned:          {code.BadSignature, "sign it: codesign -s - FILE"},
	dyld.BadSignature:      {code.BadSignature, "if the change was meant, sign it again: codesign -f -s - FILE"},
	dyld.Untrusted:         {code.BadSignature, "sign the program and its libraries with one identity"},
	dyld.DuplicateRPath:    {code.DuplicatePath, "any edit by `bundle patch` or `bundle pack` drops the repeat"},
	dyld.DuplicateDylib:    {code.DuplicatePath, "link it again, naming each library once"},
	dyld.WrongPlatform:     {code.WrongArchitecture, "build it for macOS"},
	dyld.NewerOS:           {code.MinimumOS, "build it with a lower -mmacosx-version-min"},
	dyld.Incomplete:        {code.BadLibrary, "link it again"},
	dyld.WrongArch:         {code.WrongArchitecture, "build it for an architecture that the target runs"},
	dyld.WritableDataConst: {code.BadLibrary, "link it with Apple's linker, or with lld 16 or later"},
	dyld.RestrictedPath:    {code.PrivilegedProgram, "pack it with a fixed --prefix, which gives it absolute paths; or drop the restriction"},
	dyld.Unprovisioned:     {code.BadSignature, "sign it with the identity of its provisioning profile, as pack does with --sign-with; or drop the entitlement"},
	dyld.Unmodelled:        {code.UncheckedSymbols, ""},
}

func checkDefects(in *inspection, o *load.Object) {
	for _, defect := range in.MachO.Defects(o.MachO) {
		switch defect.Kind {
		case dyld.Untrusted:
			// What is packed is often signed for release afterwards.
			defect.Fatal = defect.Fatal && (!in.beforeShipping || in.Signed)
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

// leaveSystemToTargets keeps the bare target from judging what macOS has, where the
// user has named a release or an SDK that knows better.
func (d *deployment) leaveSystemToTargets() {
	if d.Dyld != nil && d.Target.IsBare() && slices.ContainsFunc(d.Targets, func(t *Target) bool { return t.opened.MacOS != nil }) {
		d.Dyld.LeavesReleaseOpen = true
		d.Dyld.Vouches = func(string, machofile.Arch) bool { return true }
	}
}

// wasLostInPacking reports whether a weak library that is absent from a tree which
// is being packed was there in the build.
func (in *inspection) wasLostInPacking(by *load.Object, need *load.Need) bool {
	bundle, _ := in.recorded(by.Real)
	if !in.Target.IsBare() || bundle == nil || need.MachO.Search.TooNew != nil || dyld.IsSystemPath(need.Name) {
		return false
	}
	entries := lists.Filter(bundle.Libraries, func(l manifest.Library) bool { return l.Soname == need.Soname() })
	isDeclared := func(l manifest.Library) bool { return l.Class == manifest.Declared }
	// On its own, a library of an app lacks the rpaths of the program that will load it.
	return len(entries) > 0 && !slices.ContainsFunc(entries, isDeclared) && (in.Main().Image.IsProgram() || macbundle.AppOf(by.Real) == "")
}

// checkCase finds names that are one on a Mac's usual file system. Directories
// merge there, and lose nothing.
func checkCase(d *deployment) (problems []*problem) {
	if d.Dyld == nil || d.Files != nil {
		return nil
	}
	first := map[string]string{}
	isDir := map[string]bool{}
	// The scan has reported what cannot be read.
	_ = fs.WalkDir(d.FS, ".", func(name string, entry fs.DirEntry, _ error) error {
		folded := strings.ToLower(name)
		isDir[name] = entry != nil && entry.IsDir()
		if other, taken := first[folded]; !taken {
			first[folded] = name
		} else if other != name && (!isDir[name] || !isDir[other]) {
			problems = append(problems, &problem{code: code.CaseCollision, cause: folded, severity: Error, file: d.Label(name),
				message: fmt.Sprintf("%s and %s differ only in case, so on a Mac one replaces the other", d.Label(other), d.Label(name)),
				fix:     "rename one of them, or leave it out with --exclude"})
		}
		return nil
	})
	return problems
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
	var names, unknown []string
	for _, p := range all {
		names = append(names, path.Base(p.library))
		if dyld.KnownAt(p.library) == nil {
			unknown = append(unknown, path.Base(p.library))
		}
	}
	if len(unknown) > 0 {
		f.Nearby = []string{"these are not among the well-known ones, and are assumed for their directory alone: " + text.Some(distinct(unknown), 6)}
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
