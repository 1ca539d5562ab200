package record

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// systemDirs are where a distribution's packages put their files.
var systemDirs = []string{"bin", "boot", "etc", "lib", "lib32", "lib64", "opt", "sbin", "usr", "var"}

// A foreignFile is one that may be someone else's, and is not a vendored library:
// a file of a recipe, or a file of the system among the inputs or contents.
type foreignFile struct {
	path, source string
	// madeFrom stands in for the source if no package owns that.
	madeFrom string
	// recipe names the built-in recipe that took the file from outside the inputs.
	recipe string
}

func foreignFiles(build *source.Build, bundle *plan.Bundle) (files []foreignFile) {
	brought := map[string]foreignFile{}
	for _, use := range bundle.RecipeUses {
		for _, file := range use.Files {
			if use.BuiltIn && !file.Part.InInputs && file.Binary == nil {
				brought[file.Source.Path] = foreignFile{madeFrom: file.Part.OriginFile, recipe: use.Name}
			}
		}
	}
	listed := map[string]bool{}
	for _, b := range bundle.Binaries {
		listed[b.Path] = b.Class == manifest.Vendored && !b.IsProgram()
	}
	for file, node := range bundle.Tree.Files() {
		found, isBrought := brought[file.Source]
		if node.Content != nil && !listed[file.Path] && (isBrought || mayBePackaged(build, file.Source)) {
			found.path, found.source = file.Path, file.Source
			files = append(files, found)
		}
	}
	return files
}

// mayBePackaged spares an ordinary build the reading of the package databases.
func mayBePackaged(build *source.Build, file string) bool {
	if !path.IsAbs(file) {
		return false
	}
	inner, _ := vfs.Within(path.Join("/", build.Sysroot), file)
	if top, _, _ := strings.Cut(inner, "/"); slices.Contains(systemDirs, top) {
		return true
	}
	for dir := path.Dir(file); dir != "/"; dir = path.Dir(dir) {
		if build.Root.Real(dir+"/conda-meta") != "" {
			return true
		}
	}
	return false
}

func sourcesOf(files []foreignFile) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.source)
		if file.madeFrom != "" {
			paths = append(paths, file.madeFrom)
		}
	}
	return paths
}

// tracePackages groups the files by package, and adds each one's licence to the
// tree. A recipe's files that have none are grouped by recipe.
func tracePackages(database *origin.Database, owners map[string]*origin.Package, bundle *plan.Bundle, files []foreignFile) ([]manifest.Package, error) {
	type group struct {
		pkg    *origin.Package
		recipe string
	}
	var packages []manifest.Package
	index := map[group]int{}
	for _, file := range files {
		key := group{pkg: cmp.Or(owners[file.source], owners[file.madeFrom])}
		if key.pkg == nil {
			key.recipe = file.recipe
		}
		if key == (group{}) {
			continue // the user's own
		}
		if _, seen := index[key]; !seen {
			from, err := shipLicense(bundle, key.pkg, database.License(key.pkg, file.source), key.recipe)
			if err != nil {
				return nil, err
			}
			index[key] = len(packages)
			packages = append(packages, manifest.Package{
				Manager: from.Manager, Name: from.Package, Version: from.Version, License: from.License, LicenseFiles: from.LicenseFiles,
			})
		}
		entry := &packages[index[key]]
		entry.Files = append(entry.Files, file.path)
	}
	warnOfUnlicensed(bundle, packages, files)
	return packages, nil
}

// warnOfUnlicensed names one file of each group that a recipe chose to ship without a licence.
func warnOfUnlicensed(bundle *plan.Bundle, packages []manifest.Package, files []foreignFile) {
	var examples []string
	for _, pkg := range packages {
		isBrought := func(file foreignFile) bool { return file.path == pkg.Files[0] && file.recipe != "" }
		if len(pkg.LicenseFiles) == 0 && slices.ContainsFunc(files, isBrought) {
			examples = append(examples, pkg.Files[0])
		}
	}
	bundle.SayOfFiles(verify.Warning, code.UnknownLicense, examples, "shipped by a recipe, with others for which no licence text was found",
		"check that you may ship them, and add their licences under contents; the record lists them under packages")
}

// inheritedPackages keeps the entries of earlier records, less the files that are gone.
func inheritedPackages(build *source.Build, tree *plan.Tree) (packages []manifest.Package) {
	isShipped := func(name string) bool { return tree.Get(name) != nil }
	for _, pkg := range build.Packages {
		pkg.Files, pkg.LicenseFiles = lists.Filter(pkg.Files, isShipped), lists.Filter(pkg.LicenseFiles, isShipped)
		if len(pkg.Files) > 0 {
			packages = append(packages, pkg)
		}
	}
	return packages
}
