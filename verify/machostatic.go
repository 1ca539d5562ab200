package verify

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/linkcheck"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules/code"
)

func (r *run) checkMachOArchive(ctx context.Context, name string, libraries []*linkcheck.MachOLibrary, t *target.Target) (findings []Finding, _ target.Basis, _ error) {
	view := t.MacView()
	if view == nil {
		return []Finding{wrongSystem(&subject.Inventory{Subject: &subject.Subject{Name: name}}, t)}, target.Files, nil
	}
	standard, err := standardNames(ctx)
	if err != nil {
		return nil, "", err
	}
	var undefined, unchecked, opaque []string
	users := map[string]string{}
	for _, library := range libraries {
		result, err := library.Link(t.Dyld(nil, nil), r.Link, func(name string) bool { return standard[name] })
		if err != nil {
			return nil, "", err
		}
		undefined, unchecked, opaque = append(undefined, result.Undefined...), append(unchecked, result.Unchecked...), append(opaque, library.Opaque...)
		for _, symbol := range result.Undefined {
			users[symbol] = library.Users[symbol]
		}
	}
	allowed := func(symbol string) bool { return isAllowedMachO(r.AllowUndefined, symbol) }
	if undefined = slices.DeleteFunc(distinct(undefined), allowed); len(undefined) > 0 {
		f := Finding{
			Code: code.UndefinedSymbol, Severity: Error, File: name, Symbols: undefined, Chain: []string{path.Base(name), users[undefined[0]]},
			Message: fmt.Sprintf("%s needs %s that neither it nor the platform defines: programs that use it will not link", name, text.Count(len(undefined), "symbol")),
			Fix:     "name the library that defines them in its .pc file, or with --link",
		}
		adviseKnownLibrary(&f)
		findings = append(findings, f)
	}
	if unchecked = slices.DeleteFunc(distinct(unchecked), allowed); len(unchecked) > 0 {
		findings = append(findings, Finding{
			Code: code.UncheckedSymbols, Severity: Warning, File: name, Symbols: unchecked, Fix: "name an SDK with --target, or their library with --link",
			Message: fmt.Sprintf("%s needs %s from outside the standard C library; without an SDK it is not known whether macOS has them", name, text.Count(len(unchecked), "symbol")),
		})
	}
	if len(opaque) > 0 {
		findings = append(findings, Finding{Code: code.UncheckedSymbols, Severity: Warning, File: name,
			Message: fmt.Sprintf("%s has members without machine code, which were not checked: %s", name, text.Some(distinct(opaque), 3))})
	}
	return findings, view.Basis, nil
}

func adviseKnownLibrary(f *Finding) {
	for _, symbol := range f.Symbols {
		known := dyld.KnownFor(symbol)
		if known == nil {
			continue
		}
		var flag string
		if len(known.Libraries) > 0 {
			f.Library = path.Base(known.Libraries[0])
			stem, _, _ := strings.Cut(strings.TrimPrefix(f.Library, "lib"), ".")
			flag = "-weak-l" + stem
		} else {
			f.Library = known.Frameworks[0]
			flag = "-weak_framework " + f.Library
		}
		f.Nearby = []string{fmt.Sprintf("%s looks like a symbol of %s, which macOS has from %s on", symbol, f.Library, known.Since)}
		f.Fix = fmt.Sprintf("make that link public: %s under Libs.private in its .pc file, or PUBLIC in CMake", flag)
		return
	}
}

// standardNames returns what glibc exports. With no SDK at hand, that is the
// best list of the standard C and POSIX names that libSystem has too.
func standardNames(ctx context.Context) (map[string]bool, error) {
	reference, err := target.Open(ctx, "debian:13")
	if err != nil {
		return nil, err
	}
	view, err := reference.View(ctx, arch.Named("amd64"))
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, library := range view.Profile.Libraries {
		for _, set := range library.Exports {
			for name := range strings.SplitSeq(set.Names, "\n") {
				names[name] = true
			}
		}
	}
	return names, nil
}
