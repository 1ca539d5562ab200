package record

import (
	"context"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// Parts gives the main package and each part a bundle and a record of its own.
// It verifies the main package alone, and each part on top of it.
func Parts(ctx context.Context, _ *source.Build, whole *plan.Bundle) error {
	if len(whole.Request.Packages) == 0 || whole.Request.Installing || !whole.Report.OK {
		return nil
	}
	for _, part := range slices.Concat(manifest.Parts{{}}, whole.Request.Packages) {
		bundle, err := extract(whole, part)
		if err != nil {
			return err
		}
		if part.Name != "" && len(bundle.Record.Files) == 0 {
			whole.Report.Add(verify.Finding{
				Code: code.BrokenSplit, Severity: verify.Error, Message: "the part " + part.Name + " would be empty",
				Fix: "correct its globs, or leave it out; headers are only in an installed tree, such as that of --from-install",
			})
			continue
		}
		whole.Parts = append(whole.Parts, bundle)
		if err := checkPart(ctx, whole, bundle); err != nil {
			return err
		}
	}
	return nil
}

// extract returns the bundle of one part. The main package is the part without a name.
func extract(whole *plan.Bundle, part manifest.Part) (*plan.Bundle, error) {
	bundle := *whole
	bundle.Draft, bundle.Parts = nil, nil
	if part.Name != "" {
		bundle.Request = whole.Request.ForPart(part)
		bundle.Outside, bundle.PackageFiles, bundle.Debug = plan.NewTree(), nil, nil
	}
	tree, err := whole.Tree.Part(part.Name)
	if err != nil {
		return nil, err
	}
	tree.Remove(whole.Tree.Destination(whole.Record.Path()))
	bundle.Tree = tree
	bundle.Libraries = decisionsOfPart(whole, tree)

	record := *whole.Record
	record.Name, record.PartOf = bundle.Request.Name, bundle.Request.PartOf
	record.Files = lists.Filter(record.Files, func(f manifest.File) bool { return tree.Get(f.Path) != nil })
	record.Plugins = lists.Filter(record.Plugins, func(p manifest.Plugin) bool { return tree.Get(p.Path) != nil })
	record.Launches = launchesIn(tree, record.Launches)
	record.Libraries = recordedLibraries(bundle.Libraries)
	if part.Name != "" {
		record.Recipes, record.Packages = nil, nil
	}
	bundle.Record = &record
	return &bundle, addRecord(&bundle)
}

func launchesIn(tree *plan.Tree, launches []manifest.Launch) (kept []manifest.Launch) {
	for _, launch := range launches {
		launch.Programs = lists.Filter(launch.Programs, func(program string) bool { return tree.Get(program) != nil })
		if len(launch.Programs) > 0 {
			kept = append(kept, launch)
		}
	}
	return kept
}

// decisionsOfPart keeps the libraries that a part holds, and those that it needs.
func decisionsOfPart(whole *plan.Bundle, tree *plan.Tree) (kept []plan.Decision) {
	binaries := lists.Filter(whole.Binaries, func(b *plan.Binary) bool { return tree.Get(b.Path) != nil })
	uses, fromMain := usages(binaries), map[string]bool{}
	for _, b := range binaries {
		for _, need := range b.Needs {
			if need.Provider != nil && need.Provider.Part == "" {
				fromMain[need.Provider.Path] = true
			}
			// A part is installed for its plugins, so what those need is not optional.
			if need.Provider == nil && b.Part != "" && !need.Optional && (need.External == nil || !need.External.Optional) {
				uses[need.Name].required = true
			}
		}
	}
	for _, d := range whole.Libraries {
		switch use := uses[d.Soname]; {
		case d.Path != "" && tree.Get(d.Path) != nil:
		case d.Path != "" && fromMain[d.Path]:
			d = plan.Decision{Library: manifest.Library{Soname: d.Soname, Class: manifest.Declared, Reason: "in the main package", InMainPackage: true}}
		case d.Path == "" && use != nil:
			use.describe(&d)
		default:
			continue
		}
		kept = append(kept, d)
	}
	return kept
}

// checkPart adds the failures that only come of the split to the whole's report,
// and records the hardware that the part needs together with the main package.
func checkPart(ctx context.Context, whole, part *plan.Bundle) error {
	installed := *part
	installed.Draft, installed.Tree = whole.Draft, plan.NewTree()
	for _, layer := range []*plan.Bundle{whole.Parts[0], part} {
		for name, node := range layer.Tree.All() {
			if err := installed.Tree.Put(name, node); err != nil {
				return err
			}
		}
	}
	report, err := check(ctx, &installed)
	if err != nil {
		return fmt.Errorf("%s: %w", part.Request.Name, err)
	}
	for _, f := range report.Findings {
		// The whole has been asked whether it has any GPU code. No one part has to.
		isAboutAllFiles := f.File == "" && (f.Code == code.GPUArchitecture || f.Code == code.UncheckedHardware)
		if f.Severity != verify.Note && !isAboutAllFiles && !whole.HasFinding(f) {
			f.Message = fmt.Sprintf("with only %s installed, %s", installedNames(part), f.Message)
			whole.Report.Add(f)
		}
	}
	part.Record.Hardware = report.Hardware
	return replaceRecord(part)
}

func installedNames(part *plan.Bundle) string {
	if part.Request.PartOf == "" {
		return part.Request.Name
	}
	return part.Request.PartOf + " and " + part.Request.Name
}
