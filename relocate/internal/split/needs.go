package split

import (
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// followNeeds moves each library that only one part needs into that part.
func (s *splitter) followNeeds() {
	uses, used := map[string][]string{}, map[string]bool{}
	addUse := func(user, library *plan.Binary) {
		uses[user.Path] = append(uses[user.Path], library.Path)
		used[library.Path] = true
	}
	// Hosts stay where they are, as it is they that bring a part's plugins to life.
	isHost := map[string]bool{}
	for _, b := range s.Binaries {
		for _, need := range b.Needs {
			if need.Provider != nil {
				addUse(b, need.Provider)
			}
		}
		if b.Plugin == nil || b.Plugin.Host == nil {
			continue
		}
		addUse(b.Plugin.Host, b)
		if s.parts[b.Path] != mainPart {
			isHost[b.Plugin.Host.Path] = true
		}
	}

	// Other software may need a public library, so that stays as well.
	reachedFrom := map[string][]string{}
	var reach func(name, part string)
	reach = func(name, part string) {
		if slices.Contains(reachedFrom[name], part) {
			return
		}
		reachedFrom[name] = append(reachedFrom[name], part)
		for _, library := range uses[name] {
			if s.parts[library] == mainPart {
				reach(library, part)
			}
		}
	}
	for _, b := range s.Binaries {
		isPublic := b.Class == manifest.Own && b.IsPublic()
		if part := s.parts[b.Path]; part != mainPart || b.IsProgram() || isPublic || isHost[b.Path] || !used[b.Path] {
			reach(b.Path, part)
		}
	}
	// What two parts share is in the main package, and so is all that it needs.
	for _, b := range s.Binaries {
		if s.parts[b.Path] == mainPart && len(reachedFrom[b.Path]) != 1 {
			reach(b.Path, mainPart)
		}
	}
	for name, parts := range reachedFrom {
		if len(parts) == 1 {
			s.claim(name, parts[0])
		}
	}
}

// brokenNeeds finds each binary that cannot do without a file of a package on
// which its own package does not depend.
func (s *splitter) brokenNeeds() (findings []verify.Finding) {
	// Programs first, so that a chain starts at one if it can.
	starts := slices.Clone(s.Binaries)
	slices.SortStableFunc(starts, func(a, b *plan.Binary) int {
		switch {
		case a.IsProgram() == b.IsProgram():
			return 0
		case a.IsProgram():
			return -1
		}
		return 1
	})
	visited, reported := map[*plan.Binary]bool{}, map[string]bool{}
	var visit func(b *plan.Binary, chain []string)
	visit = func(b *plan.Binary, chain []string) {
		if visited[b] {
			return
		}
		visited[b] = true
		chain = append(slices.Clip(chain), b.Path)
		for _, need := range b.Needs {
			if need.Provider == nil || need.Optional || need.Opened && need.Provider.Plugin != nil {
				continue
			}
			part := s.parts[need.Provider.Path]
			if part == mainPart || part == s.parts[b.Path] {
				visit(need.Provider, chain)
			} else if !reported[need.Provider.Path] {
				reported[need.Provider.Path] = true
				findings = append(findings, s.brokenNeed(b, need, chain))
			}
		}
	}
	for _, b := range starts {
		visit(b, nil)
	}
	return findings
}

func (s *splitter) brokenNeed(b *plan.Binary, need *plan.Need, chain []string) verify.Finding {
	part := s.parts[need.Provider.Path]
	holder := "the main package"
	if own := s.parts[b.Path]; own != mainPart {
		holder = "the part " + own
	}
	return verify.Finding{
		Code: code.BrokenSplit, Severity: verify.Error, File: b.Path, Library: need.Name, Chain: chain,
		Message: fmt.Sprintf("%s is in %s, and cannot load without %s, which is in the part %s", b.Path, holder, need.Provider.Path, part),
		Fix:     fmt.Sprintf("narrow the globs of %s, or move the whole chain there too; only a library that is opened with dlopen can be left out", part),
	}
}
