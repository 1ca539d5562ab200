package verify

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/inspect/linkcheck"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules/code"
)

// checkStaticArchive finds what a program that links an archive would be left
// to supply.
func (r *run) checkStaticArchive(ctx context.Context, name string, t *target.Target) (findings []Finding, _ target.Basis, _ error) {
	libraries, err := linkcheck.Read(ctx, name)
	if err != nil {
		return nil, "", err
	}
	link := r.linkELF
	if libraries[0].Arch == nil {
		if t.MacView() == nil {
			return []Finding{wrongSystem(name, t)}, target.Files, nil
		}
		link = r.linkMachO
	}
	result, err := link(ctx, libraries, t)
	if err != nil {
		return nil, "", err
	}
	add := func(f Finding) {
		f.File = name
		findings = append(findings, f)
	}
	var opaque, users []string
	undefined, unchecked := r.notAllowed(result.Undefined, libraries), r.notAllowed(result.Unchecked, libraries)
	for _, library := range libraries {
		opaque = append(opaque, library.Opaque...)
		if len(undefined) > 0 {
			users = append(users, library.UserOf(undefined[0]))
		}
	}
	if len(opaque) > 0 {
		add(Finding{Code: code.UncheckedSymbols, Severity: Warning, Fix: "compile with -ffat-lto-objects, or without -flto",
			Message: fmt.Sprintf("%s has members without machine code, which were not checked: %s", name, text.Some(distinct(opaque), 3))})
	}
	for _, missing := range result.NotFound {
		if result.view.PlatformOnly() {
			add(Finding{Code: code.UnknownLibrary, Severity: Warning, Library: missing, Fix: "check against a root directory or image",
				Message: fmt.Sprintf("%s is to be linked with %s, which is not known to be on %s, so its symbols were not checked", name, missing, t.Name)})
			continue
		}
		add(Finding{Code: code.MissingLibrary, Severity: Error, Library: missing, Fix: "install its development package",
			Message: fmt.Sprintf("%s is to be linked with %s, which was not found", name, missing)})
	}
	if len(undefined) > 0 && len(result.NotFound) == 0 {
		f := Finding{
			Code: code.UndefinedSymbol, Severity: Error, Symbols: undefined, Chain: []string{filepath.Base(name), cmp.Or(users...)},
			Message: fmt.Sprintf("%s needs %s that neither it nor the platform defines: programs that use it will not link", name, text.Count(len(undefined), "symbol")),
			Fix:     "name the library that defines them in its .pc file, or with --link",
		}
		err = result.advise(&f)
		add(f)
	}
	if len(unchecked) > 0 {
		add(Finding{Code: code.UncheckedSymbols, Severity: Warning, Symbols: unchecked, Fix: "name an SDK with --target, or their library with --link",
			Message: fmt.Sprintf("%s needs %s from outside the standard C library; without an SDK it is not known whether macOS has them", name, text.Count(len(unchecked), "symbol"))})
	}
	return findings, result.view.Basis, err
}

func (r *run) notAllowed(symbols []string, libraries []*linkcheck.Library) []string {
	isMachO := libraries[0].Arch == nil
	return slices.DeleteFunc(distinct(symbols), func(symbol string) bool { return matchesSymbol(r.AllowUndefined, symbol, isMachO) })
}

// A trialLink is what is left after an archive was linked on a target.
type trialLink struct {
	linkcheck.Result
	view *target.View
	// advise names the libraries that define the symbols of a finding.
	advise func(*Finding) error
}

func (r *run) linkELF(ctx context.Context, libraries []*linkcheck.Library, t *target.Target) (trialLink, error) {
	library := libraries[0]
	view, err := t.View(ctx, library.Arch)
	if err != nil {
		return trialLink{}, err
	}
	system := view.System(view.FS, r.store)
	advisor := &diagnose.Advisor{System: system, Setup: system.SetupOf(library.Arch.Interpreter, ldso.Glibc, library.Arch), Show: path.Clean}
	if t.IsHost() {
		advisor.Dirs = []string{library.Dir}
	}
	result, err := library.LinkELF(system, advisor.Setup, r.Link)
	return trialLink{result, view, func(f *Finding) error {
		suppliers, err := advisor.Suppliers(ctx, f.Symbols)
		lines, flags := advisor.Cover(suppliers, f.Symbols)
		if len(flags) > 0 {
			f.Nearby, f.Fix = lines, fmt.Sprintf("link with %s, and say so under Libs.private in its .pc file", strings.Join(flags, " "))
		}
		return err
	}}, err
}

func (r *run) linkMachO(ctx context.Context, libraries []*linkcheck.Library, t *target.Target) (trialLink, error) {
	all := trialLink{view: t.MacView(), advise: adviseKnownLibrary}
	standard, err := standardNames(ctx)
	if err != nil {
		return all, err
	}
	for _, library := range libraries {
		result, err := library.LinkMachO(t.Dyld(nil, nil), r.Link, func(name string) bool { return standard[name] })
		if err != nil {
			return all, err
		}
		all.Undefined, all.Unchecked = append(all.Undefined, result.Undefined...), append(all.Unchecked, result.Unchecked...)
	}
	return all, nil
}

func adviseKnownLibrary(f *Finding) error {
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
		break
	}
	return nil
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
