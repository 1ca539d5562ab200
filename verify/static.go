package verify

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/inspect/linkcheck"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// checkStaticArchive finds what a program that links an archive would be left
// to supply.
func (r *run) checkStaticArchive(ctx context.Context, name string, t *target.Target) ([]Finding, target.Basis, error) {
	if libraries, err := linkcheck.ReadMachO(ctx, name); err != nil {
		return nil, "", err
	} else if len(libraries) > 0 {
		return r.checkMachOArchive(ctx, name, libraries, t)
	}
	library, err := linkcheck.Read(ctx, name)
	if err != nil {
		return nil, "", err
	}
	view, err := t.View(ctx, library.Arch)
	if err != nil {
		return nil, "", err
	}
	system := view.System(view.FS, r.store)
	setup := system.SetupOf(library.Arch.Interpreter, ldso.Glibc, library.Arch)
	result, err := library.Link(system, setup, r.Link)
	if err != nil {
		return nil, "", err
	}
	var findings []Finding
	add := func(f Finding) {
		f.File = name
		findings = append(findings, f)
	}
	if len(library.Opaque) > 0 {
		add(Finding{Code: code.UncheckedSymbols, Severity: Warning, Fix: "compile with -ffat-lto-objects, or without -flto",
			Message: fmt.Sprintf("%s has members without machine code, which were not checked: %s", name, text.Some(library.Opaque, 3))})
	}
	for _, missing := range result.NotFound {
		if view.PlatformOnly() {
			add(Finding{Code: code.UnknownLibrary, Severity: Warning, Library: missing, Fix: "check against a root directory or image",
				Message: fmt.Sprintf("%s is to be linked with %s, which is not known to be on %s, so its symbols were not checked", name, missing, t.Name)})
			continue
		}
		add(Finding{Code: code.MissingLibrary, Severity: Error, Library: missing, Fix: "install its development package",
			Message: fmt.Sprintf("%s is to be linked with %s, which was not found", name, missing)})
	}
	undefined := slices.DeleteFunc(result.Undefined, func(symbol string) bool {
		return rules.MatchAny(r.AllowUndefined, symbol) || rules.MatchAny(r.AllowUndefined, diagnose.Demangle(symbol))
	})
	if len(undefined) == 0 || len(result.NotFound) > 0 {
		return findings, view.Basis, nil
	}
	doctor := &diagnose.Doctor{System: system, Setup: setup, Show: func(file string) string { return file }}
	if t.IsHost() {
		doctor.Dirs = []string{library.Dir}
	}
	suppliers, err := doctor.Suppliers(ctx, undefined)
	lines, flags := doctor.Cover(suppliers, undefined)
	fix := "name the library that defines them in its .pc file, or with --link"
	if len(flags) > 0 {
		fix = fmt.Sprintf("link with %s, and say so under Libs.private in its .pc file", strings.Join(flags, " "))
	}
	add(Finding{
		Code: code.UndefinedSymbol, Severity: Error, Symbols: undefined, Nearby: lines, Fix: fix,
		Chain:   []string{filepath.Base(name), library.UserOf(undefined[0])},
		Message: fmt.Sprintf("%s needs %s that neither it nor the platform defines: programs that use it will not link", name, text.Count(len(undefined), "symbol")),
	})
	return findings, view.Basis, err
}
