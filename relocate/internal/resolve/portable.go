package resolve

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// fallbackReasons holds the kinds of library that a portable bundle ships only
// for the hosts that need them.
var fallbackReasons = map[rules.Kind]string{
	rules.Runtime:     "for hosts that have an older one or none",
	rules.HostCoupled: "for hosts that have none",
}

// isFallback reports whether a library that nobody asked about is one of those.
func isFallback(request *plan.Request, rule *rules.Rule, from provenance) bool {
	return request.Portable && fallbackReasons[rule.Kind] != "" && from.path != ""
}

// earlierLaunch has the libraries of a portable input find what it carries.
func (r *resolver) earlierLaunch(library *ldso.Loaded) ldso.Launch {
	for _, launch := range r.build.Launches {
		if vfs.Contains(launch.RootDir, library.Real) && library.Kind == elffile.Library {
			return launch
		}
	}
	return ldso.Launch{}
}

// addUnwinder ships the library that a portable bundle's glibc may open.
func (r *resolver) addUnwinder(ctx context.Context) error {
	unwinder := rules.Glibc().Unwinder
	if !r.bundle.Request.Portable || slices.ContainsFunc(r.bundle.Needed, func(lib *plan.Library) bool { return lib.Name == unwinder.Soname }) {
		return nil
	}
	i := slices.IndexFunc(r.bundle.Binaries, func(b *plan.Binary) bool { return r.isLoaded(b) && b.Imports(unwinder.Symbols) })
	if i < 0 {
		return nil
	}
	b := r.bundle.Binaries[i]
	at := r.loaded[b]
	opened, need := at.Process.OpenByName(at.Caller, unwinder.Soname)
	if !need.Found() {
		r.bundle.Warn(code.IncompleteGlibc, fmt.Sprintf("%s lacks %s; %s, as %s may ask it to",
			cmp.Or(r.build.Sysroot, "this system"), unwinder.Soname, unwinder.Reason, b.Source), "install libgcc-s1 on Debian, or libgcc on RHEL")
		return nil
	}
	return r.addNeed(ctx, b, opened, at.Caller, need, true)
}
