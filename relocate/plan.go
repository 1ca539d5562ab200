// Package relocate turns a build's output into a tree that still runs after it
// is moved. Planning writes nothing and changes no input: the tree is a view of
// the inputs, and has been verified by the time it is returned.
package relocate

import (
	"context"
	"errors"

	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/audit"
	"github.com/bundle/bundle/relocate/internal/collect"
	"github.com/bundle/bundle/relocate/internal/image"
	"github.com/bundle/bundle/relocate/internal/launch"
	"github.com/bundle/bundle/relocate/internal/layout"
	"github.com/bundle/bundle/relocate/internal/prove"
	"github.com/bundle/bundle/relocate/internal/recipes"
	"github.com/bundle/bundle/relocate/internal/record"
	"github.com/bundle/bundle/relocate/internal/resolve"
	"github.com/bundle/bundle/relocate/internal/rewrite"
	"github.com/bundle/bundle/relocate/internal/sign"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/relocate/internal/split"
)

// Plan works out the tree that a manifest describes. An error means that this
// could not be done. Binaries that would not load are no error: the tree's
// [Tree.Report] says so, and such a tree cannot be written. Close the tree
// when done with it.
//
// The manifest's tests run in a sandbox. For that the running program is started
// a second time; that copy ends during package initialisation, before main.
func Plan(ctx context.Context, m *manifest.Manifest) (*Tree, error) {
	return runPasses(ctx, plan.Request{Manifest: *m})
}

// PlanInstall is [Plan] for a tree that is to be installed on this host, at the
// manifest's prefix. Libraries that the loader finds by itself are declared, as
// `make install` would leave them, and other declared ones are kept findable
// where the build found them. The manifest's targets and tests do not apply.
func PlanInstall(ctx context.Context, m *manifest.Manifest) (*Tree, error) {
	return runPasses(ctx, plan.Request{Manifest: *m, Installing: true})
}

// passes complete the bundle that collect has begun. Each may change the bundle,
// except for its request, and only reads the build.
var passes = []func(context.Context, *source.Build, *plan.Bundle) error{
	launch.Check,
	sign.Check,
	resolve.Libraries,
	layout.Apps,
	recipes.MovePrograms,
	layout.Prefix,
	recipes.AddFiles,
	rewrite.Strip,
	rewrite.Linkage,
	recipes.Tell,
	rewrite.Scripts,
	rewrite.Prefixes,
	launch.Stubs,
	rewrite.KeepBytecodeFresh,
	rewrite.Checksums,
	sign.Code,
	audit.Changes,
	record.Write,
	split.Assign,
	record.Parts,
	image.Find,
	prove.Runs,
}

func runPasses(ctx context.Context, request plan.Request) (*Tree, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	if len(request.Inputs) == 0 && len(request.Contents) == 0 {
		return nil, errors.New("no inputs; name a build directory or a program, or list them under inputs in bundle.yaml")
	}
	if request.Installing {
		request.Formats, request.Targets = manifest.Formats{manifest.Dir}, nil
	}
	build, bundle, err := collect.Inputs(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, pass := range passes {
		err := pass(ctx, build, bundle)
		if errors.Is(err, resolve.ErrMissingLibrary) {
			record.Fail(bundle)
			break
		}
		if err != nil {
			return nil, errors.Join(err, build.Scratch.Remove())
		}
	}
	bundle.Finish()
	return newTree(bundle, build.Scratch), nil
}
