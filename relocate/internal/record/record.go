// Package record describes the finished tree in its record, and verifies the
// bytes that will be shipped.
package record

import (
	"context"
	"errors"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// Write adds the record to the tree, and sets the bundle's report. The files are
// hashed meanwhile: verification does not read the record's hashes.
func Write(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hashing := startHashing(ctx, bundle)
	from, err := traceOrigins(build, bundle)
	if err != nil {
		return err
	}
	bundle.Libraries = decisions(bundle, from)
	bundle.Record = describe(bundle)
	bundle.Record.Recipes, bundle.Record.Packages = bundle.AppliedRecipes, from.others
	if err := addRecord(bundle); err != nil {
		return err
	}
	if bundle.Report, err = check(ctx, bundle); err != nil {
		return err
	}
	bundle.Report.Add(bundle.Findings...)
	bundle.Record.Hardware = bundle.Report.Hardware
	if err := hashing.fillIn(ctx, bundle.Record, bundle.Tree, from); err != nil {
		return err
	}
	return replaceRecord(bundle)
}

func replaceRecord(bundle *plan.Bundle) error {
	bundle.Tree.Remove(bundle.Tree.Destination(bundle.Record.Path()))
	return addRecord(bundle)
}

// Fail ends a plan that lacks a library. It keeps its decisions and findings, and no files.
func Fail(bundle *plan.Bundle) {
	bundle.Libraries = decisions(bundle, origins{})
	bundle.Tree = plan.NewTree()
	bundle.Report = verify.NewReport(bundle.Request.Strict)
	bundle.Report.Add(bundle.Findings...)
}

func addRecord(bundle *plan.Bundle) error {
	data, err := bundle.Record.Marshal()
	if err != nil {
		return err
	}
	return bundle.Tree.Add(bundle.Tree.Destination(bundle.Record.Path()), &vfs.Node{Mode: 0o644, Content: vfs.Bytes(data)}, "")
}

func describe(bundle *plan.Bundle) *manifest.Record {
	r := bundle.Request
	record := &manifest.Record{
		Schema: manifest.Schema, Name: r.Name, Version: r.Version, OS: bundle.OS, Arch: bundle.Arch,
		Libraries: recordedLibraries(bundle.Libraries), ExternalPath: r.ExternalPath, AllowUndefined: r.AllowUndefined, Accept: r.Accept,
		Launches: bundle.Launches,
	}
	record.Dirs = unusualDirs(bundle.Tree)
	if bundle.TiedToPrefix {
		record.Prefix = r.Prefix
	}
	unresolved := map[string][]string{}
	for _, b := range bundle.Binaries {
		unresolved[b.Path] = b.Unresolved
		if b.Plugin != nil {
			entry := manifest.Plugin{Path: b.Path, Group: b.Plugin.Group}
			if b.Plugin.Host != nil {
				entry.Host = b.Plugin.Host.Path
			}
			record.Plugins = append(record.Plugins, entry)
		}
	}
	for file, node := range bundle.Tree.Files() {
		entry := manifest.File{Path: file.Path, Role: file.Role, Link: node.Link, Attributes: attributesOf(node)}
		if !node.IsLink() {
			entry.Size, entry.Mode = node.Size(), manifest.Mode(node.Mode)
			entry.Config, entry.Unresolved = node.Config != vfs.NotConfig, unresolved[file.Path]
		}
		record.Files = append(record.Files, entry)
	}
	return record
}

func recordedLibraries(decisions []plan.Decision) []manifest.Library {
	libraries := []manifest.Library{}
	for _, decision := range decisions {
		if decision.Class != manifest.Declared {
			decision.Symbols = nil
		}
		libraries = append(libraries, decision.Library)
	}
	return libraries
}

// check verifies the tree on each target, with the build out of sight.
func check(ctx context.Context, bundle *plan.Bundle) (_ *verify.Report, err error) {
	r := bundle.Request
	options := verify.Options{Strict: r.Strict, Accept: r.Accept, StandIns: bundle.StandIns, Prefix: bundle.Record.Prefix}
	options.Signed = r.SignWith != ""
	options.GPUs, options.GPUDriver, options.CPU = r.GPU, r.GPUDriver, cpuFor(bundle)
	for _, name := range r.Targets {
		opened, openErr := verify.OpenTarget(ctx, target.Locate(name, &r.Manifest))
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, opened.Close()) }()
		options.Targets = append(options.Targets, opened)
	}
	return verify.Check(ctx, bundle.Tree.Tree, options)
}
