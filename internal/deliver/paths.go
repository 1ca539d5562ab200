package deliver

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// checkPaths reports on where the files go, once for all formats.
func (r *Release) checkPaths() error {
	formats := r.job.Request.Formats
	hasPackages := slices.ContainsFunc(formats, manifest.Format.IsPackage)
	if hasPackages {
		r.checkTopLevel()
		r.checkPathOwners()
	}
	if !slices.ContainsFunc(formats, func(f manifest.Format) bool { return !f.HasPrefix() }) {
		return nil
	}
	if hasPackages {
		return r.reportOutsideFiles(verify.Note)
	}
	return r.reportOutsideFiles(verify.Warning)
}

// reportOutsideFiles says what an archive cannot hold, rather than lose it silently.
func (r *Release) reportOutsideFiles(severity verify.Severity) error {
	root, err := r.job.Installed("")
	if err != nil {
		return err
	}
	var outside []string
	for name, node := range root.All() {
		if !node.Mode.IsDir() && !vfs.Contains(r.job.Request.Prefix, "/"+name) {
			outside = append(outside, "/"+name)
		}
	}
	if len(outside) > 0 {
		r.Findings = append(r.Findings, verify.Finding{
			Code: code.LeftOut, Severity: severity, Files: outside, Fix: "a relative dst puts a file into every format",
			Message: fmt.Sprintf("only a package or an image can hold the %s outside %s", text.Count(len(outside), "file"), r.job.Request.Prefix),
		})
	}
	return nil
}

// checkPathOwners warns if this host's own packages hold any of our paths, as
// those of an unknown target then likely do too.
func (r *Release) checkPathOwners() {
	host := vfs.NewRoot(vfs.Host)
	present, ours := map[string]bool{}, map[string]bool{}
	for _, it := range r.items {
		if it.Package == "" || it.judged {
			continue
		}
		ours[it.Package] = true
		for name, node := range it.Files.All() {
			if !node.Mode.IsDir() && host.Real("/"+name) != "" {
				present["/"+name] = true
			}
		}
	}
	taken := map[string][]string{}
	for name, owner := range origin.Open(host, "").Owners(slices.Sorted(maps.Keys(present))) {
		taken[owner.Name] = append(taken[owner.Name], name)
	}
	for _, owner := range slices.Sorted(maps.Keys(taken)) {
		// An earlier release of this very bundle is simply upgraded.
		if ours[owner] && host.Real(r.job.Request.Prefix+"/"+r.job.Record.Path()) != "" {
			continue
		}
		slices.Sort(taken[owner])
		r.Findings = append(r.Findings, verify.Finding{
			Code: code.PathConflict, Severity: verify.Warning, File: taken[owner][0],
			Message: fmt.Sprintf("the package %s of this host owns %s too", owner, text.Some(taken[owner], 2)),
			Fix:     "add --prefix /opt/" + r.job.Request.Name,
		})
	}
}

var standardEntries = slices.Concat(rules.BinaryDirs, []string{"games", "include", "local", "share", "src"})

// checkTopLevel warns of a tree that was not laid out to share a prefix.
func (r *Release) checkTopLevel() {
	entries, _ := fs.ReadDir(r.job.Tree, ".")
	var unusual []string
	for _, entry := range entries {
		if !slices.Contains(standardEntries, entry.Name()) {
			unusual = append(unusual, "/usr/"+entry.Name())
		}
	}
	if len(unusual) > 0 && r.job.Request.Prefix == "/usr" {
		r.Findings = append(r.Findings, verify.Finding{
			Code: code.PathConflict, Severity: verify.Warning, File: unusual[0],
			Message: "the package would create " + text.Some(unusual, 3),
			Fix:     "add --prefix /opt/" + r.job.Request.Name + ", or leave that out with --exclude",
		})
	}
}
