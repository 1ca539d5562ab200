// Package rules holds what bundle knows about particular libraries, as embedded
// data with a reason for each entry.
package rules

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/bundle/bundle/internal/base/parallel"
)

// Kind is why a library is special.
type Kind string

// The kinds of rule.
const (
	Ordinary    Kind = ""
	Libc        Kind = "libc"
	Driver      Kind = "driver"
	Runtime     Kind = "runtime"
	HostCoupled Kind = "host"
)

// Rule describes a family of libraries.
type Rule struct {
	Kind    Kind
	Reason  string
	Names   []string // soname patterns
	Symbols []string // patterns that cover what the library exports
	Deb     string   // a deb relation that provides it
	// Versioned is set if the version of the Deb package is the library's.
	Versioned bool
	// Shipped says why a library that uses the host's files is shipped all the same.
	Shipped string
	// Site is set if a cluster has its own copy, which programs there should use.
	Site bool
	// ABINumbered is set if the numbers in the file's name are not its release.
	ABINumbered bool `yaml:"abi_numbered"`
	// Family names libraries of which a process should hold only one.
	Family string
}

//go:embed libraries.yaml
var librariesYAML []byte

var libraries = sync.OnceValue(func() []Rule { return MustDecode[[]Rule](librariesYAML) })

// MustDecode reads YAML that is embedded in the program.
func MustDecode[T any](data []byte) T {
	var value T
	if err := yaml.Unmarshal(data, &value); err != nil {
		panic(fmt.Sprint("embedded data: ", err))
	}
	return value
}

// ReadAhead decodes the table of libraries in the background. That takes a tenth of a short run.
func ReadAhead() { go libraries() }

var ruleBySoname parallel.Memo[string, *Rule]

// For returns the rule for a soname, which is Ordinary if there is none.
func For(soname string) *Rule {
	rule, _ := ruleBySoname.Get(soname, func() (*Rule, error) {
		for i, rule := range libraries() {
			if MatchAny(rule.Names, path.Base(soname)) {
				return &libraries()[i], nil
			}
		}
		return &Rule{}, nil
	})
	return rule
}

// Stem returns a library's name without its version, and without the hash that
// wheel builders add: libgomp for libgomp-a34b3233.so.1.0.0.
func Stem(name string) string {
	stem, _, _ := strings.Cut(path.Base(name), ".so")
	if i := strings.LastIndexByte(stem, '-'); i > 0 && len(stem)-i > 8 && strings.Trim(stem[i+1:], "0123456789abcdef") == "" {
		return stem[:i]
	}
	return stem
}

// IsPlatform reports whether every system is expected to have the library.
func (r *Rule) IsPlatform() bool { return r.Kind == Libc || r.Kind == Runtime }

// MatchAny reports whether a name matches one of the glob patterns.
func MatchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// IsStub reports whether a path names a link-time stub: a library that has the
// symbols of the real one but no code. Toolkits keep them in a stubs directory.
func IsStub(file string) bool { return path.Base(path.Dir(file)) == "stubs" }
