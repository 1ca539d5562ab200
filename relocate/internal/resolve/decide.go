package resolve

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// provenance is where the build's copy of a library comes from.
type provenance struct {
	path          string // empty if there is no copy
	own           bool
	isLoader      bool
	system        bool // it is part of macOS
	weakAndAbsent bool
	stub          bool
	inDefaultDir  bool
	bySystem      bool // the loader finds it with no search path
}

// A pattern is the argument of one --vendor or --external.
type pattern struct {
	glob     string
	external *manifest.External // nil for --vendor
	used     bool
}

func (p *pattern) String() string {
	if p.external != nil {
		return "--external " + text.ShellWord(p.glob)
	}
	return "--vendor " + text.ShellWord(p.glob)
}

var wildcard = regexp.MustCompile(`[*?]|\[[^]]*]`)

func (p *pattern) isExact() bool { return !wildcard.MatchString(p.glob) }

// matches takes an own library only by its exact name.
func (p *pattern) matches(name string, own bool) bool {
	matched, _ := path.Match(p.glob, name)
	return matched && (!own || p.isExact())
}

// specificity makes exact names beat globs, and then counts literal characters.
func (p *pattern) specificity() int {
	if p.isExact() {
		return math.MaxInt
	}
	return len(wildcard.ReplaceAllString(p.glob, ""))
}

func (p *pattern) agrees(other *pattern) bool {
	a, b := p.external, other.external
	if a == nil || b == nil {
		return a == b
	}
	return a.Version.String() == b.Version.String() && a.Optional == b.Optional && a.Deb == b.Deb && a.RPM == b.RPM
}

// A decider says who supplies each library.
type decider struct {
	bundle   *plan.Bundle
	patterns []*pattern
	// inherited come from bundles among the inputs, and count where the user says nothing.
	inherited []*pattern
}

func newDecider(bundle *plan.Bundle, inherited []manifest.External) *decider {
	d := &decider{bundle: bundle}
	for _, glob := range bundle.Request.Vendor {
		d.patterns = append(d.patterns, &pattern{glob: glob})
	}
	for _, external := range bundle.Request.External {
		d.patterns = append(d.patterns, &pattern{glob: external.Name, external: &external})
	}
	for _, external := range inherited {
		d.inherited = append(d.inherited, &pattern{glob: external.Name, external: &external})
	}
	return d
}

func (d *decider) decide(soname string, from provenance) (*plan.Library, error) {
	name := path.Base(soname)
	asked, partner, err := d.sharedPattern(name, from.own)
	lib := &plan.Library{Name: soname}
	lib.Class, lib.Reason = classify(d.bundle.Request, rules.For(name), from, asked)
	lib.Fallback = lib.Class == manifest.Vendored && asked == nil && isFallback(d.bundle.Request, rules.For(name), from)
	if partner != "" {
		lib.Reason = "it shares private symbols with " + partner + ", which is " + lib.Reason
	}
	if asked != nil && asked.external != nil {
		lib.External = d.withConstraint(*asked.external, name, from.own)
		lib.Required = asked.isExact() && !asked.external.Optional
	}
	switch {
	case asked == nil || asked.used || !asked.isExact():
	case lib.External == nil && !lib.Class.IsShipped():
		d.bundle.Warn(code.LeftOut, fmt.Sprintf("%s is not shipped, in spite of %s: %s", name, asked, lib.Reason), "")
	case lib.External != nil && !lib.External.Version.IsZero() && lib.Class == manifest.Platform:
		d.bundle.Warn(code.UnusedPattern, fmt.Sprintf("the constraint on %s has no effect, as that is part of the platform", name), "name the oldest system with --target")
	}
	for _, p := range d.patterns {
		p.used = p.used || p.matches(name, from.own)
	}
	return lib, err
}

// classify applies the first rule that fits. asked may be nil.
func classify(request *plan.Request, rule *rules.Rule, from provenance, asked *pattern) (_ manifest.Class, reason string) {
	switch {
	case from.system:
		return manifest.Platform, "part of macOS"
	case rule.Kind == rules.Libc:
		return manifest.Platform, rule.Reason
	case from.isLoader:
		return manifest.Platform, "part of the loader"
	case rule.Kind == rules.Driver:
		return manifest.Declared, rule.Reason
	case from.stub || rules.IsStub(from.path):
		return manifest.Declared, "only a link-time stub was found, which has no code"
	case asked != nil && asked.external != nil:
		return manifest.Declared, "asked for by " + asked.String()
	case from.weakAndAbsent && asked == nil:
		return manifest.Declared, "it is linked weakly, and the build host lacks it"
	case from.own:
		return manifest.Own, "among the inputs or in their build tree"
	case asked != nil:
		return manifest.Vendored, "asked for by " + asked.String()
	case isFallback(request, rule, from):
		return manifest.Vendored, fallbackReasons[rule.Kind]
	case rule.Kind != rules.Ordinary && request.SelfContained:
		return manifest.Vendored, "asked for by --self-contained"
	case rule.Kind == rules.Runtime && (from.inDefaultDir || from.path == ""):
		return manifest.Platform, rule.Reason
	case rule.Kind == rules.Runtime:
		return manifest.Vendored, "the build uses its own copy, not the system's"
	case rule.Kind == rules.HostCoupled:
		return manifest.Declared, rule.Reason
	case request.Installing && from.bySystem && !request.SelfContained && !request.Portable:
		return manifest.Declared, "it is in this host's own search path"
	}
	return manifest.Vendored, cmp.Or(rule.Shipped, "a target cannot be expected to have it")
}

// withConstraint keeps the constraint of a wider pattern, if the best has none.
func (d *decider) withConstraint(external manifest.External, name string, own bool) *manifest.External {
	for _, p := range slices.Concat(d.patterns, d.inherited) {
		if external.Version.IsZero() && p.external != nil && p.matches(name, own) {
			external.Version = p.external.Version
		}
	}
	return &external
}

func (d *decider) bestPattern(name string, own bool) (best *pattern, err error) {
	for _, p := range d.patterns {
		switch {
		case !p.matches(name, own):
		case best == nil || p.specificity() > best.specificity():
			best, err = p, nil
		case p.specificity() == best.specificity() && !p.agrees(best):
			err = fmt.Errorf("%s matches %s and %s equally well; name it exactly in one of them", name, best, p)
		}
	}
	request := d.bundle.Request
	shipsAnyway := request.SelfContained || request.Portable && rules.For(name).Kind == rules.HostCoupled
	for _, p := range d.inherited {
		if best == nil && p.glob == name && !own && !shipsAnyway {
			best = p
		}
	}
	return best, err
}

func (d *decider) reportUnused() {
	for _, p := range d.patterns {
		if p.used {
			continue
		}
		fix := "`bundle plan` lists the sonames"
		if !strings.Contains(p.glob, ".so") && p.isExact() {
			fix = "a pattern matches the whole soname, so try " + text.ShellWord(p.glob+".so*")
		}
		d.bundle.Warn(code.UnusedPattern, p.String()+" matches no library that is needed", fix)
	}
}
