package subject

// A directory or an archive may deliver further archives, as dist/ does, or the
// zip that a CI service wraps around one. But a tree also has archives as data,
// such as a test's input. Those are taken for deliveries which lie at its top, or
// anywhere if it has no binary of its own.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/load/ldso"
)

const (
	maxNesting       = 4
	maxInnerArchives = 1000
)

var errNoBinary = errors.New("there is no program or library to check")

var containerSuffixes = []string{
	".tar", ".tar.gz", ".tar.zst", ".tar.xz", ".tar.bz2", ".tgz", ".txz", ".tzst", ".tbz2", ".zip", ".whl", ".conda", ".deb", ".rpm", ".apk", ".oci",
	".squashfs", ".snap", ".7z", ".rar", ".dmg", ".iso", ".flatpak", ".sif", "/oci-layout",
}

func isNamedLikeContainer(name string) bool {
	return slices.ContainsFunc(containerSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// Scan reads every subject, and the archives that those deliver. What cannot be
// read is added to Skipped. It is an error only if that leaves nothing to check.
func (set *Set) Scan(ctx context.Context, store *ldso.Store) (inventories []*Inventory, _ error) {
	for i := 0; i < len(set.Subjects); i++ {
		s := set.Subjects[i]
		inv, err := s.scan(ctx, store)
		if err != nil {
			return nil, err
		}
		set.Skipped = append(set.Skipped, inv.skipped...)
		if err := set.openInner(ctx, inv); err != nil {
			return nil, err
		}
		switch {
		case !inv.IsEmpty() || s.IsPackage():
			inventories = append(inventories, inv)
		case len(inv.containers)+len(inv.skipped) == 0:
			set.Skipped = append(set.Skipped, Skipped{cmp.Or(s.Name, s.FirstFile(), "the tree"), Irrelevant, errNoBinary})
		}
	}
	for _, s := range set.Subjects {
		s.findCompanions(set.Subjects)
	}
	if len(inventories)+len(set.StaticArchives) > 0 {
		return joinParts(ctx, inventories, store)
	}
	if len(set.Skipped) == 0 {
		return nil, errNoBinary
	}
	gravest := slices.MaxFunc(set.Skipped, func(a, b Skipped) int { return cmp.Compare(a.Why, b.Why) })
	return nil, fmt.Errorf("%s: %w", gravest.Label, gravest.Cause)
}

// IsEmpty reports whether the subject holds no binary and no bundle.
func (inv *Inventory) IsEmpty() bool { return len(inv.Members)+len(inv.Bundles) == 0 }

func (set *Set) openInner(ctx context.Context, inv *Inventory) error {
	for _, name := range inv.containers {
		if path.Base(name) == "oci-layout" && inv.Dir != "" {
			name = path.Dir(name)
		}
		label := inv.Locate(name)
		switch {
		case !inv.delivers(name):
			set.Skipped = append(set.Skipped, Skipped{inv.Label(name), DataArchive, errors.New("it is an archive among the data, and was not opened")})
			continue
		case inv.nesting == maxNesting:
			return fmt.Errorf("%s: the nesting of archives exceeds the limit of %d", label, maxNesting)
		case set.innerArchives == maxInnerArchives:
			return fmt.Errorf("%s: the number of archives inside others exceeds the limit of %d", label, maxInnerArchives)
		}
		set.innerArchives++
		opened, err := inv.openContainer(ctx, name)
		if err != nil {
			set.skip(label, err)
		}
		for _, inner := range opened {
			set.Subjects = append(set.Subjects, &Subject{Name: label, FS: inner.Tree, Archive: inner, Qualify: true, nesting: inv.nesting + 1})
		}
	}
	return context.Cause(ctx)
}

func (inv *Inventory) openContainer(ctx context.Context, name string) ([]*archive.Archive, error) {
	if inv.Archive == nil {
		return openArchives(ctx, path.Join(inv.Dir, name))
	}
	if err := opaqueKind(name, inv.Archive.Tree.Get(name).Content); err != nil {
		return nil, err
	}
	inner, err := inv.Archive.OpenInner(ctx, name)
	if err != nil {
		return nil, err
	}
	return []*archive.Archive{inner}, nil
}

func (inv *Inventory) delivers(name string) bool {
	if bundle, _ := inv.Recorded(name); bundle != nil || inv.Name == "" || inv.IsPackage() || inv.IsImage() || inv.isConda() {
		return false
	}
	top := "."
	if entries := inv.root.ReadDir(inv.home); len(entries) == 1 && entries[0].IsDir() {
		top = entries[0].Name()
	}
	return inv.IsEmpty() || path.Dir(name) == top
}

// openArchives opens a file of this machine, or an OCI directory. An image for
// several architectures gives one archive for each.
func openArchives(ctx context.Context, name string) (opened []*archive.Archive, _ error) {
	if err := checkOpaque(name); err != nil {
		return nil, err
	}
	only, err := archive.Open(ctx, name, "")
	several, areSeveral := errors.AsType[*archive.SeveralImagesError](err)
	if err == nil {
		return []*archive.Archive{only}, nil
	}
	if !areSeveral || len(several.Architectures) == 0 {
		return nil, errors.Unwrap(err) // without the name
	}
	for _, architecture := range several.Architectures {
		image, err := archive.Open(ctx, name, architecture)
		if err != nil {
			return opened, errors.Unwrap(err)
		}
		opened = append(opened, image)
	}
	return opened, nil
}

func checkOpaque(name string) error {
	real, err := vfs.RealPath(name)
	if err != nil {
		return vfs.Cause(err)
	}
	entry, err := vfs.NewRoot(vfs.Host).Resolve(real)
	if err != nil || entry.Info.IsDir() {
		return err
	}
	return vfs.Cause(opaqueKind(name, vfs.HostContent(entry)))
}
