package rules

import (
	_ "embed"
	"sync"
)

// Companion describes libraries that by design do not stand on their own.
type Companion struct {
	Names  []string // soname patterns
	Reason string
	// Takes holds patterns for the symbols that the library's user has to supply.
	Takes []string
	// Preloaded is set if the library is loaded before any that need it, which
	// therefore have no search path that leads to it.
	Preloaded bool
}

//go:embed companions.yaml
var companionsYAML []byte

var companions = sync.OnceValue(func() []Companion { return MustDecode[[]Companion](companionsYAML) })

// CompanionFor returns the entry for a soname, which is empty if there is none.
func CompanionFor(soname string) Companion {
	for _, companion := range companions() {
		if MatchAny(companion.Names, soname) {
			return companion
		}
	}
	return Companion{}
}
