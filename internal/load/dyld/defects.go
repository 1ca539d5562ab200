package dyld

import (
	"fmt"

	"github.com/blacktop/go-macho/types"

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
)

// Defect is a fault of an image itself, apart from its needs and imports.
type Defect struct {
	Kind DefectKind
	// Fatal is set if some current macOS refuses the image for it.
	Fatal  bool
	Detail string
}

// Defects checks an image of the process.
func (p *Process) Defects(l *Loaded) []Defect {
	var defects []Defect
	add := func(kind DefectKind, fatal bool, detail string) {
		defects = append(defects, Defect{kind, fatal, detail})
	}
	build, _ := l.MacOS()

	switch {
	case l.SignatureError != nil:
		add(BadSignature, true, l.SignatureError.Error())
	case l.Signature == nil && l.Arch.NeedsSignature():
		add(Unsigned, true, "it is not signed, and "+string(l.Arch)+" code must be")
	case p.distrusts(l):
		add(Untrusted, true, "the program has the hardened runtime, and loads only libraries signed by its own team")
	}
	if reason := otherPlatform(l.Image); reason != "" {
		add(WrongPlatform, true, reason)
	}
	if build.MinOS > p.Release {
		add(NewerOS, false, fmt.Sprintf("it is built for macOS %s, which is later than %s", build.MinOS, p.Release))
	}

	// The SDK from which dyld refuses a repeat has changed from release to release.
	for _, rpath := range repeated(l.RPaths, func(rpath string) string { return rpath }) {
		add(DuplicateRPath, true, "it has the LC_RPATH "+rpath+" more than once")
	}
	for _, dylib := range repeated(l.Dylibs, func(d machofile.Dylib) string { return d.Path }) {
		add(DuplicateDylib, build.SDK >= major(15), "it links to "+dylib+" more than once")
	}
	if !l.Has(types.LC_UUID) && (build.SDK >= major(26) || build.SDK >= major(12) && l.Kind != machofile.Program) {
		add(Incomplete, true, "it has no LC_UUID")
	}
	if len(l.Dylibs) == 0 && build.SDK >= major(15)|4<<8 {
		add(Incomplete, true, "it links to no dylib, not even libSystem")
	}

	if l.Has(types.LC_LAZY_LOAD_DYLIB) || l.Has(types.LC_LAZY_LOAD_DYLIB_INFO) {
		add(Unmodelled, false, "it loads some dylibs on first use, and those were not checked")
	}
	if l.Kind == machofile.Program {
		for _, setting := range l.Environment {
			add(Unmodelled, false, "it sets "+setting+" for itself, which was not applied")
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
