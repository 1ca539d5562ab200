package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// A survey reads a prefix that does not change meanwhile. Its names are
// relative to the prefix, and lead through no link.
type survey struct {
	dir      string
	host     *vfs.Root
	receipts []*Receipt
	// claims and dirClaims hold, by name, what the receipts say.
	claims    map[string][]claim
	dirClaims map[string][]*Receipt
	digests   map[string]string
}

type claim struct {
	*Receipt
	file manifest.File
}

func (s *site) survey() (*survey, error) {
	v := &survey{dir: s.path, host: vfs.NewRoot(vfs.Host), claims: map[string][]claim{}, dirClaims: map[string][]*Receipt{}, digests: map[string]string{}}
	if s.root == nil {
		return v, nil
	}
	recordDir, err := v.follow(manifest.RecordDir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path.Join(v.dir, recordDir))
	if err != nil && !isAbsence(err) {
		return nil, err
	}
	for _, entry := range entries {
		if file := path.Join(v.dir, recordDir, entry.Name()); isReceipt(file) {
			if err := v.addReceipt(file); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
		}
	}
	slices.SortFunc(v.receipts, func(a, b *Receipt) int { return strings.Compare(a.Bundle, b.Bundle) })
	return v, nil
}

func isAbsence(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// addReceipt enters its claims where its names lead now. One that leads out of
// the prefix keeps its name, and is refused when that bundle is changed.
func (v *survey) addReceipt(name string) error {
	r, err := readReceipt(v.host, name)
	if err != nil {
		return vfs.Cause(err)
	}
	v.receipts = append(v.receipts, r)
	for i := range r.Files {
		r.Files[i].Path, _ = v.resolveParent(r.Files[i].Path)
		v.claims[r.Files[i].Path] = append(v.claims[r.Files[i].Path], claim{r, r.Files[i]})
	}
	for i := range r.Dirs {
		r.Dirs[i], _ = v.resolveParent(r.Dirs[i])
		v.dirClaims[r.Dirs[i]] = append(v.dirClaims[r.Dirs[i]], r)
	}
	return nil
}

func (v *survey) receipt(bundle string) *Receipt {
	if i := slices.IndexFunc(v.receipts, func(r *Receipt) bool { return r.Bundle == bundle }); i >= 0 {
		return v.receipts[i]
	}
	return nil
}

// resolveParent returns where a name leads behind the links above it. With an error it
// returns the name itself.
func (v *survey) resolveParent(name string) (string, error) {
	dir, err := v.follow(path.Dir(name))
	if err != nil {
		return name, err
	}
	return path.Join(dir, path.Base(name)), nil
}

// follow is resolveParent that follows the name's own link too.
func (v *survey) follow(name string) (string, error) {
	if name == "." {
		return name, nil
	}
	name, err := v.resolveParent(name)
	real := v.host.Real(path.Join(v.dir, name))
	if err != nil || real == "" {
		return name, err
	}
	inner, inside := vfs.Within(v.dir, real)
	if !inside {
		return "", fmt.Errorf("%s is a link that leads out of the prefix, to %s, and nothing is changed through it; make it a directory, or use another prefix", path.Join(v.dir, name), real)
	}
	return inner, nil
}

// lstat returns nil for a name that is free.
func (v *survey) lstat(name string) (fs.FileInfo, error) {
	info, err := os.Lstat(path.Join(v.dir, name))
	if isAbsence(err) {
		return nil, nil
	}
	return info, err
}

// holds reports whether a file has the content, or a link the target, of an entry.
func (v *survey) holds(ctx context.Context, info fs.FileInfo, want manifest.File) (bool, error) {
	at := path.Join(v.dir, want.Path)
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(at)
		return target == want.Link, err
	case want.Link != "" || !info.Mode().IsRegular() || info.Size() != want.Size:
		return false, nil
	case v.digests[want.Path] == "":
		digest, err := vfs.HostContent(vfs.Entry{Path: at, Info: info}).SHA256(ctx)
		if err != nil {
			return false, explain(err)
		}
		v.digests[want.Path] = digest
	}
	return v.digests[want.Path] == want.SHA256, nil
}

// An ownership is whose a file is, as one bundle sees it.
type ownership struct {
	// recorded is the bundle's own entry, and intact whether the file still matches it.
	recorded *manifest.File
	intact   bool
	// holder is another bundle whose entry the file matches, and claimant any
	// other bundle that lists it.
	holder, claimant string
}

// isOursAlone reports whether the bundle may remove the file without loss.
func (o ownership) isOursAlone() bool { return o.intact && o.holder == "" }

// ownership goes by content, so a receipt needs no change when its file is taken over.
func (v *survey) ownership(ctx context.Context, name string, info fs.FileInfo, bundle string) (o ownership, _ error) {
	for _, c := range v.claims[name] {
		matches, err := v.holds(ctx, info, c.file)
		switch {
		case err != nil:
			return o, err
		case c.Bundle == bundle:
			o.recorded, o.intact = &c.file, matches
		case matches:
			o.holder, o.claimant = c.Bundle, c.Bundle
		case o.claimant == "":
			o.claimant = c.Bundle
		}
	}
	return o, nil
}
