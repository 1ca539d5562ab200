package rules

import (
	_ "embed"
	"strings"
	"sync"
)

// GlibcParts describes what a bundle needs of a glibc to run on it.
type GlibcParts struct {
	// Oldest is the first release, after "2.", that can be carried.
	Oldest    int
	Libraries []string // but for the loader
	Unwinder  struct {
		Soname, Reason string
		Symbols        []string // of the functions that can lead to it
	}
	Data []GlibcData
}

// GlibcData is a directory that glibc reads, which only some programs need.
type GlibcData struct {
	Name string
	// From lists where it may be, and To is its place beside the shipped libc.
	From []string
	To   string
	Skip []string // file names
	// Variable tells glibc to look in Value, which is a directory beside libc.
	Variable, Value string
	// Locale is set if Variable hides the host's locale archive.
	Locale bool
	// Symbols are the functions that use the data. Imports by the libraries in
	// Except do not count.
	Symbols, Except []string
	// Package says how to install it.
	Package string
}

//go:embed glibc.yaml
var glibcYAML []byte

// Glibc returns what a glibc consists of.
var Glibc = sync.OnceValue(func() *GlibcParts { return new(MustDecode[GlibcParts](glibcYAML)) })

// Places lists where the data may be, in a system whose libc lies in libcDir.
func (d GlibcData) Places(libcDir string) (places []string) {
	variables := strings.NewReplacer("{lib}", libcDir, "{usrlib}", "/usr"+libcDir)
	for _, place := range d.From {
		places = append(places, variables.Replace(place))
	}
	return places
}
