package deliver

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

// addFormat prepares one format's artifacts: one for the main package, one for
// each part, and one for the debug files if the format has such packages.
func (r *Release) addFormat(name manifest.Format) error {
	traits := format.TraitsOf(formats[name])
	bundles := []*plan.Bundle{r.job.Bundle}
	if r.job.Parts != nil && !traits.HoldsAllParts {
		bundles = slices.Clone(r.job.Parts)
	}
	if r.job.Debug != nil && traits.DebugPart != "" {
		debug, err := debugPart(r.job.Bundle, traits.DebugPart)
		if err != nil {
			return err
		}
		bundles = append(bundles, debug)
	}
	var main *format.Artifact
	for _, bundle := range bundles {
		job := r.job
		job.Bundle = bundle
		if main != nil && main.Package != "" {
			job.Bundle = dependOn(main, bundle, traits)
		}
		artifact, err := formats[name].Prepare(job)
		if err != nil {
			return err
		}
		if err := r.add(string(name), artifact); err != nil {
			return err
		}
		main = cmp.Or(main, artifact)
	}
	return nil
}

// dependOn returns a part under the format's name for it, with a dependency on
// the exact version of the main package.
func dependOn(main *format.Artifact, part *plan.Bundle, traits format.Traits) *plan.Bundle {
	bundle, request := *part, *part.Request
	if request.Part() == manifest.DevPart && traits.DevPart != "" {
		request.Name = request.PartOf + "-" + traits.DevPart
	}
	request.Depends = append(slices.Clip(request.Depends), fmt.Sprintf("%s = %s", main.Package, main.Version))
	bundle.Request = &request
	return &bundle
}

// debugPart returns a bundle that holds the debug files where debuggers look for them.
func debugPart(whole *plan.Bundle, name string) (*plan.Bundle, error) {
	bundle := plan.New(whole.Request.ForPart(manifest.Part{
		Name: name, Description: "debug symbols for " + whole.Request.Name + "\nDebuggers find them by the build ID of each binary.",
	}))
	bundle.OS, bundle.Arch, bundle.Record, bundle.Report = whole.OS, whole.Arch, &manifest.Record{Name: bundle.Request.Name}, whole.Report
	bundle.Request.Section = "debug"
	for name, node := range whole.Debug.All() {
		if err := bundle.Outside.Put(vfs.Name(path.Join("/usr/lib/debug", name)), node); err != nil {
			return nil, err
		}
	}
	return bundle, nil
}
