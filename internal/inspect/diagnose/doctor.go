package diagnose

import (
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
)

// Doctor is the form of [Advisor] for callers that have no load graph.
type Doctor Advisor

// Advice is what was found out about a missing library.
type Advice struct {
	Nearby []string
	Copy   string
}

// Missing looks for what the user may have meant by a library that by lacks.
func (d *Doctor) Missing(by *ldso.Loaded, need *ldso.Need) Advice {
	found := (*Advisor)(d).lookAround(&load.Object{Real: by.Real, ELF: by}, &load.Need{Name: need.Name, ELF: need})
	return Advice{found.nearby, found.copy}
}
