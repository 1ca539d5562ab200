package installable

import (
	"iter"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/rules/relation"
)

// A member is a package of a state.
type member struct {
	*pkgmeta.Installed
	candidate *Candidate // nil if it is installed already
}

func (m *member) String() string { return strings.TrimSpace(m.Name + " " + m.Version) }

func (m *member) paths() iter.Seq[string] {
	if m.candidate == nil {
		return m.Paths()
	}
	return func(yield func(string) bool) {
		for name := range m.candidate.Files.All() {
			if !yield("/" + name) {
				return
			}
		}
	}
}

// An offer is a name that a package answers to: its own, or one that it provides.
type offer struct {
	relation.Term
	by *member
}

// A state is the packages that a system has at one time.
type state struct {
	trial   *trial
	members []*member
	offers  map[string][]offer
	// listed maps the last part of each path to its owners, once an rpm has asked for a file.
	listed map[string][]offer
}

func (t *trial) newState(members []*member) *state {
	s := &state{trial: t, members: members, offers: map[string][]offer{}}
	for _, m := range members {
		s.offers[m.Name] = append(s.offers[m.Name], m.ownOffer())
		for _, provided := range m.Provides {
			term := t.parse(provided).Term
			s.offers[term.Name] = append(s.offers[term.Name], offer{term, m})
		}
	}
	return s
}

func (m *member) ownOffer() offer {
	return offer{relation.Term{Name: m.Name, Comparison: relation.Exactly, Version: m.Version}, m}
}

// parse takes what it cannot read for a name, which nothing provides.
func (t *trial) parse(text string) relation.Expression {
	if words := strings.Fields(text); !t.isDeb() && !strings.HasPrefix(text, "(") && len(words) == 3 {
		return relation.Expression{Term: relation.Term{Name: words[0], Comparison: relation.Comparison(words[1]), Version: words[2]}}
	}
	if t.isDeb() || strings.HasPrefix(text, "(") {
		if e, err := relation.Parse(text); err == nil {
			return e
		}
	}
	return relation.Expression{Term: relation.Term{Name: text}}
}

// offersOf returns who answers to the name in a term, in any version.
func (s *state) offersOf(name string) []offer {
	if s.trial.isDeb() {
		name, _, _ = strings.Cut(name, ":")
	}
	offers := s.offers[name]
	if !path.IsAbs(name) || len(offers) > 0 {
		return offers
	}
	if s.listed == nil {
		s.listed = map[string][]offer{}
		for _, m := range s.members {
			for file := range m.paths() {
				s.listed[path.Base(file)] = append(s.listed[path.Base(file)], offer{relation.Term{Name: file}, m})
			}
		}
	}
	for _, o := range s.listed[path.Base(name)] {
		if vfs.Place(s.trial.root, o.Name) == vfs.Place(s.trial.root, name) {
			offers = append(offers, o)
		}
	}
	return offers
}

// allows compares only the versions.
func (t *trial) allows(term relation.Term, o offer) bool {
	if t.isDeb() {
		return term.AllowsDeb(o.Version)
	}
	return o.Version == "" || term.OverlapsRPM(o.Term)
}
