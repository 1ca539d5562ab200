package dyld

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/bundle/bundle/internal/object/machofile"
)

// Library is a system library. It lives in the shared cache, and has no file.
type Library struct {
	Path string
	// Assumed is set if no SDK was asked, so that its exports are unknown.
	Assumed bool
	// Known is its entry in the table of well-known libraries, if it has one.
	Known *Known

	compatibility machofile.Version
	exports       []symbolSet // its own, and those of all that it re-exports
}

type symbolSet map[string]struct{}

// Exports reports whether the SDK's stubs list a symbol for the library or for
// one that it re-exports. It is always false for an assumed library.
func (l *Library) Exports(symbol string) bool {
	return slices.ContainsFunc(l.exports, func(set symbolSet) bool {
		_, ok := set[symbol]
		return ok
	})
}

func (l *Library) lookUp(symbol string) answer {
	switch {
	case l.Exports(symbol):
		return defined
	case !l.Assumed:
		return missing
	case l.Known.claims(symbol):
		return assumed
	}
	return unchecked
}

// IsSystemPath reports whether a clean path lies where only macOS puts libraries.
// That does not show that there is one.
func IsSystemPath(name string) bool {
	return strings.HasPrefix(name, "/usr/lib/") || strings.HasPrefix(name, "/System/")
}

// isPlausibleLibrary reports whether a system path that the table lacks is taken to
// hold a library. These directories have hundreds, and nobody else can write there.
// A name that was put together from an rpath has to look like Apple's as well.
func isPlausibleLibrary(name string, via Via) bool {
	if via == ViaRPath {
		return strings.HasPrefix(name, "/usr/lib/swift/libswift")
	}
	return via == ViaPath && (strings.HasPrefix(name, "/System/") || strings.HasPrefix(name, "/usr/lib/swift/"))
}

// Library returns the system library at a clean path, or nil if there is none
// on the macOS that a slice would be loaded on. The slice may be an object.
func (s *System) Library(name string, user *machofile.Slice) (*Library, error) {
	return s.library(name, user.Arch, s.releaseFor(user))
}

func (s *System) library(name string, arch machofile.Arch, release machofile.Version) (*Library, error) {
	known := KnownAt(name)
	switch {
	case known != nil && known.Installable && s.SDK == nil && s.Release == 0:
		return &Library{Path: name, Assumed: true, Known: known}, nil
	// An SDK answers for its own release, and the table for earlier ones.
	case known != nil && known.Since > release && (s.SDK == nil || s.Release != 0):
		return nil, nil
	case s.SDK != nil:
		return s.SDK.library(name, arch)
	case known != nil:
		return &Library{Path: name, Assumed: true, Known: known}, nil
	}
	return nil, nil
}

// Known describes well-known system libraries that came with one release.
type Known struct {
	// Since is the first macOS to have them, or 10.0 if all from 10.9 on do.
	Since  machofile.Version
	Reason string
	// Installable is set if Apple offers them for earlier releases too, so that a
	// program may claim one of those.
	Installable bool
	// Libraries holds paths, absolute or below /usr/lib, and Frameworks names of
	// frameworks in /System/Library/Frameworks.
	Libraries, Frameworks []string
	// Symbols holds prefixes that mark a symbol as one of theirs.
	Symbols []string
}

//go:embed libraries.yaml
var librariesYAML []byte

var knownLibraries = sync.OnceValue(func() (table []*Known) {
	if err := yaml.Unmarshal(librariesYAML, &table); err != nil {
		panic(err) // embedded, and covered by the tests
	}
	return table
})

func findKnown(match func(*Known) bool) *Known {
	if i := slices.IndexFunc(knownLibraries(), match); i >= 0 {
		return knownLibraries()[i]
	}
	return nil
}

// KnownAt returns the entry for the library at a clean path, or nil.
func KnownAt(name string) *Known {
	if part := FrameworkPart(name); part != "" && name == "/System/Library/Frameworks/"+part {
		return findKnown(func(k *Known) bool { return slices.Contains(k.Frameworks, path.Base(name)) })
	}
	if !IsSystemPath(name) {
		return nil
	}
	return findKnown(func(k *Known) bool { return slices.Contains(k.Libraries, strings.TrimPrefix(name, "/usr/lib/")) })
}

// KnownFor returns the entry whose symbols look like this one, or nil. It is a
// hint, for naming the library that an undefined symbol may come from.
func KnownFor(symbol string) *Known {
	return findKnown(func(k *Known) bool { return k.claims(symbol) })
}

func (k *Known) claims(symbol string) bool {
	return k != nil && slices.ContainsFunc(k.Symbols, func(prefix string) bool { return strings.HasPrefix(symbol, prefix) })
}
