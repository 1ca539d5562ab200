package relocate

import (
	"context"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// recordAndVerify hashes the files while the rest goes on, as that is mostly
// serial. Verification sees the record without its hashes, which it does not read.
func recordAndVerify(ctx context.Context, j *job, tree *layout, c *closure) (*manifest.Record, *verify.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hashing := startHashing(ctx, tree, c)
	origins, err := traceOrigins(j, tree, c)
	if err != nil {
		return nil, nil, err
	}
	record := describe(j, tree, c, origins)
	if err := putRecord(tree, record); err != nil {
		return nil, nil, err
	}
	report, err := j.verify(ctx, tree, c, record)
	if err != nil {
		return nil, nil, err
	}
	if err := hashing.fillIn(ctx, record, tree, origins); err != nil {
		return nil, nil, err
	}
	tree.Remove(tree.landing(record.Path()))
	return record, report, putRecord(tree, record)
}

func putRecord(tree *layout, record *manifest.Record) error {
	data, err := record.Marshal()
	if err != nil {
		return err
	}
	return tree.put(tree.landing(record.Path()), &vfs.Node{Mode: 0o644, Content: vfs.Bytes(data)}, "the record")
}

func describe(j *job, tree *layout, c *closure, from *origins) *manifest.Record {
	record := &manifest.Record{
		Schema: manifest.Schema, Name: j.Name, Version: j.Version, OS: j.os, Arch: j.archName,
		Libraries: []manifest.Library{}, ExternalPath: j.ExternalPath, AllowUndefined: j.AllowUndefined, Accept: j.Accept,
	}
	if c.tiedToPrefix {
		record.Prefix = j.Prefix
	}
	record.Files = listFiles(tree, c)
	for _, decision := range c.decide(from) {
		if decision.Class != manifest.Declared {
			decision.Symbols = nil
		}
		record.Libraries = append(record.Libraries, decision.Library)
	}
	for _, b := range c.binaries {
		if b.plugin != nil {
			entry := manifest.Plugin{Path: b.dest, Group: b.plugin.group}
			if b.plugin.caller != nil {
				entry.Host = b.plugin.caller.dest
			}
			record.Plugins = append(record.Plugins, entry)
		}
	}
	return record
}

func listFiles(tree *layout, c *closure) (files []manifest.File) {
	unresolved := map[string][]string{}
	for _, b := range c.binaries {
		unresolved[b.dest] = b.unresolved
	}
	for name, node := range tree.All() {
		switch {
		case node.IsLink():
			files = append(files, manifest.File{Path: name, Link: node.Link})
		case node.Content != nil:
			files = append(files, manifest.File{
				Path: name, Size: node.Size(), Mode: manifest.Mode(node.Mode), Config: node.Config != vfs.NotConfig, Unresolved: unresolved[name],
			})
		}
	}
	return files
}
