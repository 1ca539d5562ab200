package install

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// offeredSuffix marks the new version of a configuration file that was edited.
const offeredSuffix = ".new"

// A placer finds the step for each of a bundle's files.
type placer struct {
	*change
	force    bool
	staging  bool // below a DESTDIR
	recorded map[string]manifest.File
	// located holds the files that are found from, or find others from, their directory.
	located map[string]bool
	// throughSwitch holds the names that are links into the current version.
	throughSwitch map[string]bool
	// destinations maps the bundle's directories to the prefix's.
	destinations map[string]string
	files        []manifest.File
	conflicts    conflicts
	adjustments  []step
}

func newPlacer(c *change, b *Bundle, force, staging bool) *placer {
	p := &placer{change: c, force: force, staging: staging, conflicts: conflicts{}, recorded: map[string]manifest.File{}, located: map[string]bool{}, throughSwitch: map[string]bool{}, destinations: map[string]string{".": "."}}
	for _, file := range b.Record.Files {
		file.Role = roleOf(file)
		p.recorded[file.Path] = file
		p.located[file.Path] = fs.FileMode(file.Mode)&0o111 != 0
	}
	for _, library := range b.Record.Libraries {
		p.located[library.Path] = true
	}
	return p
}

// placeBundle places b as a plain install or as a version, which it enters in r.
func (p *placer) placeBundle(ctx context.Context, b *Bundle, r *Receipt, options Options) error {
	switch {
	case b.files.Get(versionsDir) != nil:
		return fmt.Errorf("%s: the name is one that install keeps for itself; leave it out with --exclude", versionsDir)
	case options.Versioned || p.old.IsVersioned():
		return p.placeVersioned(ctx, b, r, options.Keep)
	case options.Keep != 0:
		return fmt.Errorf("--keep is for a versioned install, and %s is not one; add --versioned", p.Bundle)
	}
	return p.placeAll(ctx, b.files)
}

func (p *placer) placeAll(ctx context.Context, tree *vfs.Tree) error {
	for name, node := range tree.All() {
		if err := p.place(ctx, name, node); err != nil {
			return err
		}
	}
	return nil
}

// place finds the steps for one entry, whose directory has been placed.
func (p *placer) place(ctx context.Context, name string, node *vfs.Node) (err error) {
	at, first := path.Join(p.destinations[path.Dir(name)], path.Base(name)), len(p.Steps)
	if err := cmp.Or(context.Cause(ctx), p.checkDestination(name, at, node)); err != nil {
		return err
	}
	if node.Mode.IsDir() {
		p.destinations[name], err = p.placeDir(ctx, at, node)
	} else {
		err = p.placeFile(ctx, name, at, node)
	}
	for i := first; i < len(p.Steps); i++ {
		p.Steps[i].role = p.recorded[name].Role
	}
	return err
}

// checkDestination refuses a place at which the tree would not be the one that was verified.
func (p *placer) checkDestination(name, at string, node *vfs.Node) error {
	switch {
	case strings.HasPrefix(path.Base(name), hiddenPrefix) || isReceipt(name) || !fs.ValidPath(name):
		return fmt.Errorf("%s: the name is not UTF-8, or is one that install keeps for itself; leave it out with --exclude", name)
	case p.wanted[at] && (!node.Mode.IsDir() || !p.fresh[at] && p.displaced[at]):
		return fmt.Errorf("%s and another file both end up at %s, through a link in the prefix", name, path.Join(p.dir, at))
	}
	// A link to a sibling, as from lib64 to lib, keeps relative paths right.
	for dir := path.Dir(name); dir != "." && at != name; dir = path.Dir(dir) {
		climbsOut := node.IsLink() && !p.throughSwitch[name] && !path.IsAbs(node.Link) && !vfs.Contains(dir, path.Join(path.Dir(name), node.Link))
		if path.Dir(p.destinations[dir]) != p.destinations[path.Dir(dir)] && (p.located[name] || climbsOut) {
			return fmt.Errorf("%s is a link to %s, where the relative paths of %s would not hold; make it a directory, or use another prefix",
				path.Join(p.dir, dir), path.Join(p.dir, p.destinations[dir]), name)
		}
	}
	return nil
}

func (p *placer) placeDir(ctx context.Context, at string, node *vfs.Node) (destination string, err error) {
	info, err := p.current(at)
	if err != nil || p.fresh[at] {
		return at, err
	}
	if info != nil && !info.IsDir() {
		o, err := p.ownership(ctx, at, info, p.Bundle)
		if err != nil {
			return "", err
		}
		// Only a link that is no bundle's can be relied on to stay.
		if !o.intact && o.holder == "" && p.host.Real(path.Join(p.dir, at)+"/.") != "" {
			if at, err = p.follow(at); err != nil {
				return "", err
			}
			p.useDir(at)
			return at, nil
		}
		if !o.isOursAlone() {
			p.conflict(at, o.claimant)
		}
	}
	if info == nil || !info.IsDir() {
		err = p.put(at, node, info)
		p.fresh[at], p.dirs[at] = true, true
	} else {
		err = p.adjustDir(at, node, info)
	}
	p.useDir(at)
	return at, err
}

// useDir shares in a directory that a bundle created, so that the last to go removes it.
func (p *placer) useDir(name string) {
	for ; name != "."; name = path.Dir(name) {
		p.wanted[name] = true
		if len(p.dirClaims[name]) > 0 {
			p.dirs[name] = true
		}
	}
}

func (p *placer) placeFile(ctx context.Context, name, at string, node *vfs.Node) (err error) {
	known := p.recorded[name]
	file := manifest.File{Path: at, Link: node.Link, Attributes: known.Attributes, Config: known.Config || vfs.Contains("etc", name)}
	if node.Content != nil {
		file.Size, file.Mode, file.SHA256 = node.Size(), manifest.Mode(node.Mode), known.SHA256
		// Verification has compared the record with every file that is not the user's to edit.
		if known.Config || known.SHA256 == "" {
			if file.SHA256, err = node.Content.SHA256(ctx); err != nil {
				return err
			}
		}
	}
	if tool := rules.IndexTool(name); tool != "" {
		return p.placeIndex(ctx, file, node, tool)
	}
	return p.placeEntry(ctx, file, node)
}

// placeIndex leaves alone an index that lists other software of the prefix too.
func (p *placer) placeIndex(ctx context.Context, file manifest.File, node *vfs.Node, tool string) error {
	info, err := p.current(file.Path)
	if err != nil {
		return err
	}
	if info != nil {
		o, err := p.ownership(ctx, file.Path, info, p.Bundle)
		if err != nil {
			return err
		}
		if !o.isOursAlone() {
			p.wanted[file.Path] = true
			p.changes = append(p.changes, Change{file.Path, Keep})
			p.notKept(file.Path, "an index that the whole prefix shares was there already, and stays; run "+tool+" to add this bundle to it")
			return nil
		}
	}
	return p.placeEntry(ctx, file, node)
}

func (p *placer) placeEntry(ctx context.Context, file manifest.File, node *vfs.Node) error {
	at := file.Path
	p.files = append(p.files, file)
	p.wanted[at] = true
	info, err := p.current(at)
	switch {
	case err != nil:
		return err
	case info == nil:
		return p.put(at, node, nil)
	case info.IsDir():
		if ours, err := p.ownsWholly(ctx, at); err != nil || !ours {
			return cmp.Or(err, fmt.Errorf("%s is a directory, which not even --force replaces by a file; move it away", path.Join(p.dir, at)))
		}
		return p.put(at, node, info)
	}
	o, err := p.ownership(ctx, at, info, p.Bundle)
	if err != nil {
		return err
	}
	switch same, err := p.holds(ctx, info, file); {
	case err != nil:
		return err
	case same && file.Config && o.isOursAlone() && info.Mode() == fs.FileMode(o.recorded.Mode):
		// The user has changed neither content nor mode.
		if isAsWanted(info, node, *o.recorded) {
			return nil
		}
	case same && (file.Config || o.claimant != "" && !o.intact):
		return nil
	case same && o.recorded != nil:
		if isAsWanted(info, node, *o.recorded) {
			return nil
		}
	case o.isOursAlone():
	case file.Config && o.holder == "" && (o.recorded != nil || o.claimant == ""):
		return p.keepConfig(ctx, file, node, o.recorded)
	case o.recorded != nil && o.claimant == "":
		p.findings = append(p.findings, verify.Finding{
			Code: code.FileConflict, Severity: verify.Note, File: at, Message: path.Join(p.dir, at) + " has changed since it was installed, and is replaced",
		})
	default:
		p.conflict(at, cmp.Or(o.holder, o.claimant))
	}
	return p.put(at, node, info)
}

// keepConfig leaves an edited file, and puts the bundle's beside it if that is news.
func (p *placer) keepConfig(ctx context.Context, file manifest.File, node *vfs.Node, old *manifest.File) error {
	f := verify.Finding{Code: code.KeptFile, Severity: verify.Note, File: file.Path, Message: "kept the edited " + path.Join(p.dir, file.Path)}
	p.changes = append(p.changes, Change{file.Path, Keep})
	file.Path, file.Config = file.Path+offeredSuffix, false
	if old != nil && old.SHA256 == file.SHA256 && old.Link == file.Link {
		// An earlier offer stays ours for as long as it is there.
		for _, c := range p.claims[file.Path] {
			if c.Receipt == p.old {
				p.files = append(p.files, c.file)
				p.wanted[file.Path] = true
			}
		}
		p.findings = append(p.findings, f)
		return nil
	}
	f.Fix = "merge in what you need of " + path.Join(p.dir, file.Path)
	p.findings = append(p.findings, f)
	return p.placeEntry(ctx, file, node)
}

func (p *placer) conflict(at, owner string) {
	if !p.force {
		p.conflicts[owner] = append(p.conflicts[owner], at)
	}
}

// put adds the step that writes a node. old is what it replaces, or nil.
func (p *placer) put(at string, node *vfs.Node, old fs.FileInfo) (err error) {
	s := step{Path: at, Old: old != nil, node: node}
	if s.attributes, err = p.attributesFor(at, node); err != nil {
		return err
	}
	if s.Old {
		s.time = replacementTime(old)
	}
	if node.Mode.IsDir() && p.isGroupShared(at) {
		s.node = p.forGroup(at, node)
	}
	p.addStep(s)
	if s.Old {
		p.changes = append(p.changes, Change{at, Replace})
	} else if !node.Mode.IsDir() {
		p.changes = append(p.changes, Change{at, Add})
	}
	return nil
}

// placeReceipt adds the last step, unless the receipt stays the same.
func (p *placer) placeReceipt(r *Receipt) error {
	slices.SortStableFunc(p.files, func(a, b manifest.File) int { return strings.Compare(a.Path, b.Path) })
	r.Schema, r.Bundle, r.Dirs, r.Files = schema, p.Bundle, slices.Sorted(maps.Keys(p.dirs)), p.files
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	at := path.Join(p.destinations[manifest.RecordDir], p.Bundle+receiptSuffix)
	data = append(data, '\n')
	if len(data) > maxStoredSize {
		return fmt.Errorf("the receipt would exceed the limit of %d MiB; keep fewer versions with --keep", maxStoredSize>>20)
	}
	if old, _ := p.host.ReadFile(path.Join(p.dir, at), maxStoredSize); string(old) != string(data) {
		p.addStep(step{Path: at, Old: p.old.Bundle != "", node: &vfs.Node{Mode: 0o644, Content: vfs.Bytes(data)}})
	}
	return nil
}
