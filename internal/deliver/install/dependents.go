package install

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// protectDependents refuses a change after which another bundle of the prefix
// would no longer load. With force it only warns.
func (s *site) protectDependents(ctx context.Context, c *change, force bool) error {
	var broken []verify.Finding
	for _, other := range c.receipts {
		if other == c.old || len(c.Steps) == 0 {
			continue
		}
		found, err := s.checkDependent(ctx, c, other)
		if err != nil && !force {
			return fmt.Errorf("cannot tell whether %s needs %s: %w; add --force to go on anyway", other.Bundle, c.Bundle, err)
		}
		broken = append(broken, found...)
	}
	if len(broken) > 0 && !force {
		return &ConflictError{"another bundle would no longer load", broken}
	}
	for _, f := range broken {
		f.Severity, f.Fix = verify.Warning, ""
		c.findings = append(c.findings, f)
	}
	return nil
}

// checkDependent verifies another bundle as the prefix is and as it will be, and
// returns the errors that are new.
func (s *site) checkDependent(ctx context.Context, c *change, other *Receipt) (broken []verify.Finding, _ error) {
	libraries := map[string]bool{}
	for _, file := range c.old.Files {
		libraries[path.Base(file.Path)] = true
	}
	record, err := c.readRecord(other.treeDir(), other.Bundle)
	if isAbsence(err) {
		record, err = &manifest.Record{Schema: schema, Name: other.Bundle}, nil
	}
	if err != nil || !slices.ContainsFunc(record.Libraries, func(l manifest.Library) bool { return libraries[path.Base(l.Soname)] }) {
		return nil, err
	}
	tree, err := c.treeAmongOthers(other, *record)
	if err != nil {
		return nil, err
	}
	options := verify.Options{CleanEnvironment: true, Prefix: s.Dir, AssumeDriver: true}
	before, err := verify.Check(ctx, tree, options)
	if err != nil {
		return nil, err
	}
	for _, step := range c.Steps {
		node := step.node
		if !step.New {
			node = removedFile
		}
		if err := tree.unlisted.Put(step.Path, node); err != nil {
			return nil, err
		}
	}
	after, err := verify.Check(ctx, tree, options)
	if err != nil {
		return nil, err
	}
	for _, f := range newErrors(before, after) {
		broken = append(broken, verify.Finding{
			Code: code.BrokenDependent, Severity: verify.Error, File: f.File, Library: f.Library, Symbols: f.Symbols, Chain: f.Chain,
			Message: fmt.Sprintf("%s %s needs the installed %s %s; after this change, %s", other.Bundle, other.Version, c.Bundle, c.old.Version, f.Message),
			Fix:     fmt.Sprintf("upgrade or uninstall %s first, or add --force", other.Bundle),
		})
	}
	return broken, nil
}

// treeAmongOthers lists the files that one bundle uses now. Those of all other
// bundles are there too, as verification does not look below a DESTDIR.
func (v *survey) treeAmongOthers(r *Receipt, record manifest.Record) (layeredTree, error) {
	tree := layeredTree{vfs.NewTree(), vfs.NewTree()}
	for _, owner := range v.receipts {
		for _, file := range owner.Files {
			node, err := v.node(file.Path)
			layer := tree.unlisted
			if owner == r && vfs.Contains(r.treeDir(), file.Path) {
				layer = tree.Tree
			}
			if err == nil && node != nil {
				err = layer.Put(file.Path, node)
			}
			if err != nil {
				return tree, err
			}
		}
	}
	// With a prefix of its own, a version's directory would be taken for the whole prefix.
	record.Prefix = ""
	return tree, putRecord(tree.Tree, r.treeDir(), record, everyFile)
}

func newErrors(before, after *verify.Report) []verify.Finding {
	return slices.DeleteFunc(slices.Clone(after.Findings), func(f verify.Finding) bool {
		return f.Severity != verify.Error || slices.ContainsFunc(before.Findings, func(old verify.Finding) bool {
			return old.Severity == f.Severity && old.Code == f.Code && old.File == f.File && old.Library == f.Library && slices.Equal(old.Symbols, f.Symbols)
		})
	})
}
