package prove

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/inspect/embedded"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// reportPaths warns of the paths that shipped files hold and a target lacks.
func (p *proof) reportPaths(ctx context.Context) error {
	host := embedded.NewHost(p.build.Root, p.build.Sysroot, p.files)
	supply, err := p.newSupply(ctx, host)
	if err != nil {
		return err
	}
	search := &embedded.Search{Host: host, Packages: origin.Open(p.build.Root, p.build.Sysroot), Provided: supply.provides}
	references, err := search.References(ctx, lists.Filter(p.files, p.isSearched))
	if err != nil {
		return err
	}
	if supply.err != nil {
		return supply.err
	}
	for _, w := range groupByPaths(slices.DeleteFunc(references, p.isDependedOn)) {
		finding, err := p.describe(ctx, host, supply, w)
		if err != nil {
			return err
		}
		p.Report.Add(finding)
	}
	return nil
}

// isSearched reports whether a file is a binary or a script that can be run, and
// no recipe answers for it.
func (p *proof) isSearched(file embedded.File) bool {
	planned := p.Tree.File(file.Name)
	if planned.Served || planned.Recipe != "" {
		return false
	}
	switch planned.Role {
	case plan.RoleProgram, plan.RoleLibrary, plan.RolePlugin:
		return true
	case plan.RoleData:
		return file.Source != "" && p.Tree.Get(file.Name).Mode&0o111 != 0
	}
	return false
}

// isDependedOn reports whether the package manager will install what a reference leads to.
func (p *proof) isDependedOn(r embedded.Reference) bool {
	if r.Package == nil || !p.onlyPackages() {
		return false
	}
	for _, format := range p.Request.Formats {
		names := func(relation string) bool {
			return strings.TrimSpace(relation[:strings.IndexAny(relation+" ", " (<>=")]) == r.Package.Name
		}
		if !slices.ContainsFunc(p.Request.For(format).Depends, names) {
			return false
		}
	}
	return true
}

// A warning is about the files that name the same paths.
type warning struct {
	files, paths []string
	// references are those of the first file.
	references []embedded.Reference
}

// groupByPaths takes references in order of their files.
func groupByPaths(references []embedded.Reference) (warnings []*warning) {
	byPaths := map[string]*warning{}
	for len(references) > 0 {
		name := references[0].File.Name
		end := 1
		for end < len(references) && references[end].File.Name == name {
			end++
		}
		paths := topmost(references[:end])
		key := strings.Join(paths, "\x00")
		if byPaths[key] == nil {
			byPaths[key] = &warning{paths: paths, references: references[:end]}
			warnings = append(warnings, byPaths[key])
		}
		byPaths[key].files = append(byPaths[key].files, name)
		references = references[end:]
	}
	return warnings
}

// topmost returns the paths that do not lie below another, sorted.
func topmost(references []embedded.Reference) (paths []string) {
	for _, r := range references {
		isAbove := func(other embedded.Reference) bool {
			return other.Found != r.Found && vfs.Contains(other.Found, r.Found)
		}
		if !slices.ContainsFunc(references, isAbove) {
			paths = append(paths, r.Found)
		}
	}
	slices.Sort(paths)
	return paths
}

func (p *proof) describe(ctx context.Context, host *embedded.Host, supply *supply, w *warning) (verify.Finding, error) {
	f := verify.Finding{Code: code.EmbeddedPath, Severity: verify.Warning, File: w.files[0], Paths: w.paths}
	if len(w.files) > 1 {
		f.Files = w.files
	}
	lacks := "a target may lack"
	if names := supply.lacking(w.references[0]); len(names) > 0 {
		lacks = text.Some(names, 2) + " lacks"
	}
	f.Message = fmt.Sprintf("%s names %s, which the build host has and %s", f.File, text.Some(w.paths, 1), lacks)

	var remedy embedded.Remedy
	var packages []string
	for _, r := range w.references {
		variable, err := host.LikelyVariable(ctx, r)
		if err != nil {
			return f, err
		}
		if unit := host.Unit(r.Found); variable != "" && !remedy.Sets(variable) {
			destination := host.Destination(p.Request.PrivateDir(), unit)
			remedy.Ship(host, host.Source(unit), destination)
			remedy.Environment = append(remedy.Environment, embedded.Setting{Name: variable, Path: path.Join(destination, vfs.Relative(unit, r.Named))})
		}
		if r.Package != nil {
			packages = lists.AppendNew(packages, r.Package.Name)
		}
	}
	f.Manifest = remedy.Lines()
	f.Fix = "give it real work with --test 'CMD ARGS', which finds the manifest lines that supply what it misses"
	if f.Manifest != nil {
		f.Fix = "it seems to read a variable instead, so add the lines below to bundle.yaml, and check with --test 'CMD ARGS'"
	}
	if p.onlyPackages() && packages != nil {
		f.Fix += fmt.Sprintf("; or add `depends: [%s]`", strings.Join(packages, ", "))
	}
	f.Fix += fmt.Sprintf("; if it is not needed, add `accept: [{code: %s, file: %q, reason: WHY}]`", code.EmbeddedPath, acceptPattern(w.files))
	return f, nil
}

// acceptPattern returns a glob that matches the files.
func acceptPattern(files []string) string {
	if len(files) == 1 {
		return files[0]
	}
	return "{" + strings.Join(files, ",") + "}"
}
