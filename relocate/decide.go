package relocate

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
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

// A wish is one --vendor or --external pattern.
type wish struct {
	pattern  string
	external *manifest.External // nil for --vendor
	used     bool
}

func (w *wish) String() string {
	if w.external != nil {
		return "--external " + text.ShellWord(w.pattern)
	}
	return "--vendor " + text.ShellWord(w.pattern)
}

var wildcard = regexp.MustCompile(`[*?]|\[[^]]*]`)

func (w *wish) isGlob() bool { return wildcard.MatchString(w.pattern) }

// weight makes exact names beat globs, and then counts literal characters.
func (w *wish) weight() int {
	const exact = 1 << 16
	if !w.isGlob() {
		return exact
	}
	return len(wildcard.ReplaceAllString(w.pattern, ""))
}

// A decider says who supplies each library.
type decider struct {
	*job
	wishes []*wish
	// fallbacks count where the user says nothing.
	fallbacks []*wish
}

func newDecider(j *job) *decider {
	d := &decider{job: j}
	for _, pattern := range j.Vendor {
		d.wishes = append(d.wishes, &wish{pattern: pattern})
	}
	for i := range j.External {
		d.wishes = append(d.wishes, &wish{pattern: j.External[i].Name, external: &j.External[i]})
	}
	for i := range j.inherited {
		d.fallbacks = append(d.fallbacks, &wish{pattern: j.inherited[i].Name, external: &j.inherited[i]})
	}
	return d
}

// decide applies the first rule that fits.
func (d *decider) decide(name string, from provenance) (*library, error) {
	rule, lib := rules.For(name), &library{name: name}
	asked, err := d.bestWish(name, from.own)
	if i := slices.IndexFunc(d.fallbacks, func(w *wish) bool { return w.pattern == name }); asked == nil && i >= 0 && !from.own && !d.SelfContained {
		asked = d.fallbacks[i]
	}
	if asked != nil && asked.external != nil {
		lib.external = d.withConstraint(*asked.external, name, from.own)
	}
	set := func(class manifest.Class, reason string) { lib.class, lib.reason = class, reason }
	switch {
	case from.system:
		set(manifest.Platform, "part of macOS")
	case from.isLoader && rule.Kind != rules.Libc:
		set(manifest.Platform, "part of the loader")
	case rule.Kind == rules.Libc:
		set(manifest.Platform, rule.Reason)
	case rule.Kind == rules.Driver:
		set(manifest.Declared, rule.Reason)
	case from.stub || from.path != "" && rules.IsStub(from.path):
		set(manifest.Declared, "only a link-time stub was found, which has no code")
	case asked != nil && asked.external != nil:
		set(manifest.Declared, "asked for by "+asked.String())
	case from.weakAndAbsent && asked == nil:
		set(manifest.Declared, "it is linked weakly, and the build host lacks it")
	case from.own:
		set(manifest.Own, "among the inputs or in their build tree")
	case asked != nil:
		set(manifest.Vendored, "asked for by "+asked.String())
	case rule.Kind != rules.Ordinary && d.SelfContained:
		set(manifest.Vendored, "asked for by --self-contained")
	case rule.Kind == rules.Runtime && (from.inDefaultDir || from.path == ""):
		set(manifest.Platform, rule.Reason)
	case rule.Kind == rules.Runtime:
		set(manifest.Vendored, "the build uses its own copy, not the system's")
	case rule.Kind == rules.HostCoupled:
		set(manifest.Declared, rule.Reason)
	case d.installing && from.bySystem && !d.SelfContained:
		set(manifest.Declared, "it is in this host's own search path")
	default:
		set(manifest.Vendored, "a target cannot be expected to have it")
	}
	if asked != nil && asked.external == nil && !asked.isGlob() && !lib.class.IsShipped() && !asked.used {
		d.say(verify.Warning, code.LeftOut, fmt.Sprintf("%s is not shipped, in spite of %s: %s", name, asked, lib.reason), "")
	}
	if lib.external != nil && !lib.external.Version.IsZero() && lib.class == manifest.Platform && !asked.isGlob() && !asked.used {
		d.say(verify.Warning, code.UnusedPattern, fmt.Sprintf("the constraint on %s has no effect, as that is part of the platform", name), "name the oldest system with --target")
	}
	d.markUsed(name, from.own)
	return lib, err
}

// withConstraint keeps the constraint of a wider pattern, if the best has none.
func (d *decider) withConstraint(external manifest.External, name string, own bool) *manifest.External {
	for _, w := range slices.Concat(d.wishes, d.fallbacks) {
		if external.Version.IsZero() && w.external != nil && w.matches(name, own) {
			external.Version = w.external.Version
		}
	}
	return &external
}

func (w *wish) matches(name string, own bool) bool {
	matched, _ := path.Match(w.pattern, name)
	return matched && (!own || !w.isGlob())
}

func (d *decider) markUsed(name string, own bool) {
	for _, w := range d.wishes {
		w.used = w.used || w.matches(name, own)
	}
}

func (d *decider) bestWish(name string, own bool) (best *wish, err error) {
	for _, w := range d.wishes {
		switch {
		case !w.matches(name, own):
		case best == nil || w.weight() > best.weight():
			best, err = w, nil
		case w.weight() == best.weight() && !w.agrees(best):
			err = fmt.Errorf("%s matches %s and %s equally well; name it exactly in one of them", name, best, w)
		}
	}
	return best, err
}

func (w *wish) agrees(other *wish) bool {
	if w.external == nil || other.external == nil {
		return w.external == other.external
	}
	a, b := w.external, other.external
	return a.Version.String() == b.Version.String() && a.Optional == b.Optional && a.Deb == b.Deb && a.RPM == b.RPM
}

func (d *decider) reportUnused() {
	for _, w := range d.wishes {
		if w.used {
			continue
		}
		fix := "`bundle plan` lists the sonames"
		if !strings.Contains(w.pattern, ".so") && !w.isGlob() {
			fix = "a pattern matches the whole soname, so try " + text.ShellWord(w.pattern+".so*")
		}
		d.say(verify.Warning, code.UnusedPattern, w.String()+" matches no library that is needed", fix)
	}
}
