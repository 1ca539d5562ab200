package dyld

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/object/machofile"
)

// DefectKind is what is wrong with an image.
type DefectKind int

// The kinds of defect.
const (
	Unsigned       DefectKind = iota // arm64 code without a signature
	BadSignature                     // one that is malformed or does not match
	Untrusted                        // a hardened program refuses the library's signer
	DuplicateRPath                   // an edit of the file removes the repeat
	DuplicateDylib
	WrongPlatform // the main image is not for macOS
	NewerOS       // it was built for a later macOS than the process's
	Incomplete    // it lacks a load command that dyld demands of its SDK
	Unmodelled    // it has load commands whose effect was not checked
	WrongArch     // the release does not run the main image's architecture
	WritableDataConst
	RestrictedPath // it needs a token that a restricted program may not use
	Unprovisioned  // an ad hoc signature claims a restricted entitlement
)

// Defect is a fault of an image itself, apart from its needs and imports.
type Defect struct {
	Kind DefectKind
	// Fatal is set if a release that the process is judged on refuses the image for it.
	Fatal  bool
	Detail string
}

// Defects checks an image of the process.
func (p *Process) Defects(l *Loaded) []Defect {
	return slices.Concat(p.signatureDefects(l), p.platformDefects(l), p.commandDefects(l), p.restrictionDefects(l), unmodelled(l))
}

func (p *Process) signatureDefects(l *Loaded) []Defect {
	switch {
	case l.SignatureError != nil && p.toleratesStale(l):
		return []Defect{{BadSignature, false, l.SignatureError.Error() + "; on Intel, a program that is not hardened loads it all the same"}}
	case l.SignatureError != nil:
		return []Defect{{BadSignature, true, l.SignatureError.Error()}}
	case l.Signature == nil && l.Arch.NeedsSignature():
		return []Defect{{Unsigned, true, "it is not signed, and " + string(l.Arch) + " code must be"}}
	case p.distrusts(l):
		return []Defect{{Untrusted, true, "the program has the hardened runtime, and loads only libraries signed by its own team"}}
	case l.Kind == machofile.Program && l.Signature != nil && l.Signature.IsAdHoc():
		if names := restrictedEntitlements(l.Signature); len(names) > 0 {
			return []Defect{{Unprovisioned, true, "it is signed ad hoc and claims " + text.Some(names, 3) + ", for which macOS kills it"}}
		}
	}
	return nil
}

// toleratesStale reports whether nothing checks the pages of an image as they are read.
func (p *Process) toleratesStale(l *Loaded) bool {
	main := p.Main().Signature
	return l.Signature.MayBeStale(l.Arch) && (main == nil || !main.IsEnforced())
}

func (p *Process) platformDefects(l *Loaded) (defects []Defect) {
	if reason := otherPlatform(l.Image); reason != "" {
		defects = append(defects, Defect{WrongPlatform, true, reason})
	}
	if build, _ := l.MacOS(); build.MinOS > p.Release {
		defects = append(defects, Defect{NewerOS, false, fmt.Sprintf("it is built for macOS %s, which is later than %s", build.MinOS, p.Release)})
	}
	switch runsOn, known := releases().Architectures[l.Arch]; {
	case l != p.Main():
	case !known:
		defects = append(defects, Defect{WrongArch, true, "no release of macOS from 10.9 on runs that architecture"})
	case runsOn.Until != 0 && (p.System.Release == 0 || !p.System.Runs(l.Arch)):
		defects = append(defects, Defect{WrongArch, !p.System.Runs(l.Arch), fmt.Sprintf("macOS does not run that architecture from %s on", runsOn.Until)})
	case !p.System.Runs(l.Arch):
		defects = append(defects, Defect{WrongArch, true, fmt.Sprintf("macOS runs that architecture only from %s on", runsOn.From)})
	}
	return defects
}

func (p *Process) commandDefects(l *Loaded) (defects []Defect) {
	add := func(kind DefectKind, f fault, detail string) {
		if first, fatal := p.refusedFrom(f, l.Image); first != 0 {
			detail += fmt.Sprintf(", which macOS %s refuses in a file of its SDK", first)
			defects = append(defects, Defect{kind, fatal && !p.System.LeavesReleaseOpen, detail})
		}
	}
	for _, rpath := range repeated(l.RPaths, func(rpath string) string { return rpath }) {
		add(DuplicateRPath, duplicateRPath, "it has the LC_RPATH "+rpath+" more than once")
	}
	for _, dylib := range repeated(l.Dylibs, func(d machofile.Dylib) string { return d.Path }) {
		add(DuplicateDylib, duplicateDylib, "it links to "+dylib+" more than once")
	}
	// A dylib that is meant for the shared cache may do without the flag.
	if l.WritableDataConst && (l.Kind != machofile.Library || !l.Has(types.LC_SEGMENT_SPLIT_INFO)) {
		add(WritableDataConst, writableDataConst, "its __DATA_CONST segment lacks the read-only flag")
	}
	if !l.Has(types.LC_UUID) {
		add(Incomplete, noUUID, "it has no LC_UUID")
	}
	if len(l.Dylibs) == 0 {
		add(Incomplete, noDylibs, "it links to no dylib, not even libSystem")
	}
	return defects
}

// restrictionDefects finds a library that was reached by a token which dyld does
// not expand in a restricted program. The search itself expands it, so that the
// library is still checked.
func (p *Process) restrictionDefects(l *Loaded) []Defect {
	if !p.privileged {
		return nil
	}
	for _, need := range l.Needs {
		if need.Provider == nil || len(need.Search.Steps) == 0 {
			continue
		}
		step := need.Search.Steps[len(need.Search.Steps)-1]
		var f fault
		switch token, _, _ := strings.Cut(step.Entry, "/"); {
		case token == "@executable_path":
			f = restrictedExecutablePath
		case token == "@loader_path" && step.Owner == p.Main():
			f = restrictedLoaderRPath
		case token == "@loader_path" && l == p.Main():
			f = restrictedLoaderPath
		}
		if first, fatal := p.refusedFrom(f, l.Image); first != 0 {
			const detail = "it finds %s through %s, which dyld does not expand for a program that is setuid, setgid or has a __RESTRICT segment"
			return []Defect{{RestrictedPath, fatal, fmt.Sprintf(detail, need.Path, step.Entry)}}
		}
	}
	return nil
}

func unmodelled(l *Loaded) (defects []Defect) {
	if l.Has(types.LC_LAZY_LOAD_DYLIB) || l.Has(types.LC_LAZY_LOAD_DYLIB_INFO) {
		defects = append(defects, Defect{Unmodelled, false, "it loads some dylibs on first use, and those were not checked"})
	}
	if l.Kind == machofile.Program {
		for _, setting := range l.Environment {
			defects = append(defects, Defect{Unmodelled, false, "it sets " + setting + " for itself, which was not applied"})
		}
	}
	return defects
}

// distrusts applies library validation. An ad hoc signature has no team, so a
// hardened program with one can load system libraries only.
func (p *Process) distrusts(l *Loaded) bool {
	if l == p.Main() || !p.validates {
		return false
	}
	team := p.Main().Signature.TeamID
	return team == "" || l.Signature == nil || l.Signature.IsAdHoc() || l.Signature.TeamID != team
}

// repeated returns each key that more than one item has.
func repeated[T any](items []T, key func(T) string) []string {
	var keys []string
	counts := map[string]int{}
	for _, item := range items {
		if counts[key(item)]++; counts[key(item)] == 2 {
			keys = append(keys, key(item))
		}
	}
	return keys
}
