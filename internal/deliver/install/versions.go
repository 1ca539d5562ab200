package install

// A versioned install keeps each version whole in a directory of its own, and
// one link, the switch, names the version in use:
//
//	.bundle-versions/app/1.0-3fa1c2d4/bin/app
//	.bundle-versions/app/current -> 1.0-3fa1c2d4
//	bin/app -> ../.bundle-versions/app/current/bin/app
//
// The loader finds a program's libraries from its real path, so a process stays
// in the version that it started in. What users edit is the exception. Such a
// shared file lies in the prefix as in a plain install, each version links to
// it, and each keeps its own default for a rollback to bring back.
//
// The receipt lists all of this as ordinary files, so the same steps and the
// same journal add, prune and uninstall versions.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

const (
	versionsDir = ".bundle-versions"
	switchName  = "current"
)

// sharedDirs belong to the prefix's users, and so to no one version.
var sharedDirs = []string{"etc", "var"}

// KeptVersion is one version of a versioned install.
type KeptVersion struct {
	Version string `json:"version"`
	// ID names its directory. It tells apart two builds of one version.
	ID string `json:"id"`
}

func versionDir(bundle, id string) string { return path.Join(versionsDir, bundle, id) }

// defaultsDir is where, inside a version, its shared files lie as they were shipped.
func defaultsDir(bundle string) string { return path.Join(manifest.RecordDir, bundle+"@defaults") }

// sharedNames returns a test for the bundle's files that lie in the prefix itself.
func (b *Bundle) sharedNames() func(name string) bool {
	config := map[string]bool{}
	for _, file := range b.Record.Files {
		config[file.Path] = file.Config
	}
	return func(name string) bool { return config[name] || inSharedDir(name) }
}

func inSharedDir(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains(sharedDirs, top)
}

// privilegedFile returns a file that gains rights when it is run, or "".
func (b *Bundle) privilegedFile() string {
	for name, node := range b.files.All() {
		if node.IsSetID() || node.Capabilities != "" {
			return name
		}
	}
	return ""
}

var unsafeInID = text.Pattern(`[^A-Za-z0-9._+~-]|^[.-]`)

// id is the same for two bundles with the same files.
func (b *Bundle) id(ctx context.Context) (string, error) {
	hash, isShared := sha256.New(), b.sharedNames()
	for name, node := range b.files.All() {
		if node.Mode.IsDir() {
			continue
		}
		_, _ = fmt.Fprintf(hash, "%q %d\n", name, node.Size())
		// The record has the digests of the other files.
		if node.Content != nil && (name == b.Record.Path() || isShared(name)) {
			if err := node.Content.CopyTo(ctx, hash); err != nil {
				return "", err
			}
		}
	}
	return fmt.Sprintf("%.64s-%x", unsafeInID().ReplaceAllString(cmp.Or(b.Record.Version, "0"), "_"), hash.Sum(nil)[:4]), nil
}

// placeVersioned makes b the version in use, and enters the versions that stay in r.
func (p *placer) placeVersioned(ctx context.Context, b *Bundle, r *Receipt, keep int) (err error) {
	if file := b.privilegedFile(); file != "" {
		return fmt.Errorf("%s is setuid, setgid or has capabilities, so it cannot find its libraries in a version's own directory; install it without --versioned", file)
	}
	if err := p.placeVersionsDir(ctx); err != nil {
		return err
	}
	r.Versions, r.Current = slices.Clone(p.old.Versions), b.keptAs
	if b.keptAs == "" {
		if err := p.addVersion(ctx, b, r, keep); err != nil {
			return err
		}
	}
	if p.old.IsVersioned() && p.old.Current != r.Current {
		if err := p.reportEditsLeftBehind(ctx); err != nil {
			return err
		}
	}
	p.prune(r, keep)
	for _, version := range r.Versions {
		p.retain(versionDir(p.Bundle, version.ID))
	}
	link := versionDir(p.Bundle, switchName)
	if err := p.placeEntry(ctx, manifest.File{Path: link, Link: r.Current}, vfs.NewLink(r.Current)); err != nil {
		return err
	}
	for i := range p.Steps {
		step := &p.Steps[i]
		step.Switch = step.Path == link
		// The new version takes the old one's place, so a power cut must not empty its files.
		step.sync = p.old.Bundle != ""
	}
	return p.placeUsualPaths(ctx, b)
}

// reportEditsLeftBehind is for files that were edited through their links.
func (p *placer) reportEditsLeftBehind(ctx context.Context) error {
	dir := p.old.treeDir()
	for _, file := range p.old.filesIn(dir) {
		info, err := p.lstat(file.Path)
		same := true
		if info != nil {
			same, err = p.holds(ctx, info, file)
		}
		if err != nil {
			return err
		}
		if name, _ := vfs.Within(dir, file.Path); !same {
			p.findings = append(p.findings, verify.Finding{
				Code: code.FileConflict, Severity: verify.Note, File: name,
				Message: fmt.Sprintf("%s has changed since it was installed, and the change stays behind in version %s", path.Join(p.dir, name), p.old.Version),
			})
		}
	}
	return nil
}

func (p *placer) placeVersionsDir(ctx context.Context) error {
	for _, dir := range []string{versionsDir, path.Join(versionsDir, p.Bundle)} {
		if info, err := p.lstat(dir); err != nil || info != nil && !info.IsDir() {
			return cmp.Or(err, fmt.Errorf("%s is not a directory, and --versioned needs it to be one; move it away", path.Join(p.dir, dir)))
		}
		if err := p.place(ctx, dir, vfs.NewDir()); err != nil {
			return err
		}
	}
	return nil
}

// addVersion writes b's directory, unless the prefix has it already, and makes it the newest.
func (p *placer) addVersion(ctx context.Context, b *Bundle, r *Receipt, keep int) error {
	id, err := b.id(ctx)
	if err != nil {
		return err
	}
	if p.old.Bundle != "" && !p.old.IsVersioned() && keep != 1 {
		if err := p.adoptPlain(ctx, id, r); err != nil {
			return err
		}
	}
	if r.Current, err = p.placeVersion(ctx, b, id); err != nil {
		return err
	}
	// A rollback is to lead to the version that was in use, not to one that was rolled back.
	if i := r.indexOf(p.old.Current); i >= 0 && p.old.Current != r.Current {
		inUse := r.Versions[i]
		r.Versions = append(slices.Delete(r.Versions, i, i+1), inUse)
	}
	r.Versions = slices.DeleteFunc(r.Versions, func(v KeptVersion) bool { return v.ID == r.Current })
	r.Versions = append(r.Versions, KeptVersion{b.Record.Version, r.Current})
	return nil
}

// adoptPlain copies the plain install that is being converted into a version of
// its own, so that it can be rolled back to.
func (p *placer) adoptPlain(ctx context.Context, newID string, r *Receipt) error {
	old, err := p.readPlain(ctx, p.old)
	if err == nil && old.privilegedFile() != "" {
		err = fmt.Errorf("%s is a privileged program", old.privilegedFile())
	}
	if err != nil {
		p.findings = append(p.findings, verify.Finding{
			Code: code.NotKept, Severity: verify.Warning, Message: fmt.Sprintf("%s %s is not kept for a rollback: %v", p.Bundle, p.old.Version, err),
		})
		return nil
	}
	id, err := old.id(ctx)
	if err != nil || id == newID {
		return err
	}
	id, err = p.placeVersion(ctx, old, id)
	r.Versions = append(r.Versions, KeptVersion{p.old.Version, id})
	return err
}

// placeVersion returns the ID of an intact directory with b's files, which may be new.
// A directory that is there is never written to, as programs may be running in it.
func (p *placer) placeVersion(ctx context.Context, b *Bundle, contentID string) (string, error) {
	for n, id := 2, contentID; ; n, id = n+1, fmt.Sprint(contentID, ".", n) {
		dir := versionDir(p.Bundle, id)
		info, err := p.current(dir)
		if err != nil {
			return "", err
		}
		if info == nil {
			return id, p.writeVersion(ctx, b, dir)
		}
		if p.old.indexOf(id) < 0 {
			continue
		}
		if intact, err := p.isIntact(ctx, dir); err != nil || intact {
			return id, err
		}
	}
}

func (p *placer) isIntact(ctx context.Context, dir string) (bool, error) {
	for _, file := range p.old.filesIn(dir) {
		info, err := p.lstat(file.Path)
		if err != nil || info == nil || info.Mode().IsRegular() && info.Mode() != fs.FileMode(file.Mode) {
			return false, err
		}
		if same, err := p.holds(ctx, info, file); !same {
			return false, err
		}
	}
	return true, nil
}

func (p *placer) writeVersion(ctx context.Context, b *Bundle, dir string) error {
	tree, err := p.versionTree(b, dir)
	if err != nil {
		return err
	}
	isShared := b.sharedNames()
	for _, file := range b.Record.Files {
		if !isShared(file.Path) {
			p.recorded[path.Join(dir, file.Path)] = file
		}
	}
	for name, node := range vfs.Below(dir, tree.All()) {
		if err := p.place(ctx, name, node); err != nil {
			return err
		}
	}
	return nil
}

// versionTree returns what the directory dir is to hold of b.
func (p *placer) versionTree(b *Bundle, dir string) (*vfs.Tree, error) {
	tree, isShared := vfs.NewTree(), b.sharedNames()
	for name, node := range b.files.All() {
		var err error
		if isShared(name) {
			// Its directories come along, as their modes may protect it.
			for at := name; at != "." && err == nil; at = path.Dir(at) {
				err = tree.Put(path.Join(defaultsDir(p.Bundle), at), b.files.Get(at))
			}
		} else {
			err = tree.Put(name, node)
		}
		if err != nil {
			return nil, err
		}
	}
	var links []string
	for _, name := range sharedDirs {
		if b.files.Get(name) != nil || p.host.Real(path.Join(p.dir, name)) != "" {
			links = append(links, name)
		}
	}
	for _, file := range b.Record.Files {
		if file.Config && !inSharedDir(file.Path) {
			links = append(links, file.Path)
		}
	}
	for _, name := range links {
		if err := tree.Put(name, vfs.NewLink(vfs.Relative(path.Join(dir, path.Dir(name)), name))); err != nil {
			return nil, err
		}
	}
	// The shared files will be another version's, which must not make this one look damaged.
	return tree, putRecord(tree, ".", *b.Record, isShared)
}

// placeUsualPaths gives the prefix b's directories and shared files, and for
// every other file a link through the switch.
func (p *placer) placeUsualPaths(ctx context.Context, b *Bundle) error {
	isShared := b.sharedNames()
	for name, node := range b.files.All() {
		if name == b.Record.Path() {
			continue // it describes the version's directory, not the links
		}
		if !node.Mode.IsDir() && !isShared(name) {
			node = vfs.NewLink(vfs.Relative(p.destinations[path.Dir(name)], path.Join(versionDir(p.Bundle, switchName), name)))
			p.recorded[name] = manifest.File{Role: p.recorded[name].Role}
			p.throughSwitch[name] = true
		}
		if err := p.place(ctx, name, node); err != nil {
			return err
		}
	}
	for _, name := range b.withoutDefault {
		if at, err := p.resolveParent(name); err == nil {
			p.retain(at)
			p.useDir(path.Dir(at))
		}
	}
	return nil
}

// retain keeps what the old receipt lists at and below a name.
func (p *placer) retain(top string) {
	for _, file := range p.old.filesIn(top) {
		if !p.wanted[file.Path] {
			p.files = append(p.files, file)
			p.wanted[file.Path] = true
		}
	}
	for _, dir := range p.old.Dirs {
		if vfs.Contains(top, dir) {
			p.useDir(dir)
		}
	}
}
