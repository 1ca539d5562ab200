package verify

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/inspect/installable"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules/code"
)

// checkPackages asks whether each deb and rpm would install. It comes after the
// loader's findings, so as not to repeat them.
func (r *run) checkPackages(ctx context.Context, report *Report, targets []*target.Target) error {
	for _, inventory := range r.inventories {
		if !inventory.IsPackage() {
			continue
		}
		if kind := inventory.Archive.Kind; kind == archive.APK || kind == archive.ArchLinux {
			report.Add(Finding{
				Code: code.UncheckedPackage, Severity: Note, File: inventory.Name, Fix: "try it with the package manager",
				Message: fmt.Sprintf("whether %s installs was not checked, as only the rules of dpkg and rpm are modelled", inventory.Name),
			})
			continue
		}
		judged := false
		for _, t := range targets {
			if t.MacOS != nil {
				continue
			}
			findings, known, err := checkPackage(ctx, inventory, t, report.Findings)
			if err != nil {
				return err
			}
			report.Add(findings...)
			judged = judged || known
		}
		switch {
		case judged:
		case inventory.IsEmpty() && len(r.inventories) == 1:
			return fmt.Errorf("%s: there is no program or library to check, and no target has %s packages", inventory.Name, inventory.Format())
		default:
			report.Add(Finding{
				Code: code.UncheckedPackage, Severity: Note, File: inventory.Name, Fix: "name a system that has them with --target",
				Message: fmt.Sprintf("whether %s installs was not checked, as no target has %s packages", inventory.Name, inventory.Format()),
			})
		}
	}
	return nil
}

func checkPackage(ctx context.Context, inventory *subject.Inventory, t *target.Target, earlier []Finding) (findings []Finding, judged bool, _ error) {
	view, err := t.View(ctx, archOfPackage(inventory))
	if err != nil {
		return nil, false, err
	}
	system := installable.System{Name: t.Where(), View: view}
	for _, f := range earlier {
		if f.Severity == Error && (f.Target == "" || f.Target == t.Name) {
			system.Reported = append(system.Reported, installable.Reported{Code: string(f.Code), Library: f.Library})
		}
	}
	var companions []*installable.Candidate
	for _, companion := range inventory.Companions {
		companions = append(companions, candidateOf(companion))
	}
	problems, judged := system.Check(ctx, candidateOf(inventory.Subject), companions)
	for _, p := range problems {
		findings = append(findings, Finding{
			Code: Code(p.Code), Severity: Severity(p.Severity), Target: t.Name, File: inventory.Name, Files: p.Files, Message: p.Message, Fix: p.Fix,
		})
	}
	return findings, judged, nil
}

func candidateOf(s *subject.Subject) *installable.Candidate {
	return &installable.Candidate{Package: s.Archive.Package, Format: s.Format(), Label: s.Name, Files: s.Archive.Tree, Compressions: s.Archive.Compressions}
}

// archOfPackage chooses among the architectures of a built-in target or an image.
func archOfPackage(inventory *subject.Inventory) *arch.Arch {
	name := inventory.Archive.Package.Arch
	for _, a := range arch.All() {
		hasBinaries := slices.ContainsFunc(inventory.Members, func(m *subject.Member) bool { return m.Arch == a })
		if target.HasBuiltins(a) && (name == a.Deb || name == a.RPM) || hasBinaries && inventory.Archive.Package.IsForAnyArch() {
			return a
		}
	}
	return arch.Named(runtime.GOARCH)
}
