package installable

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
)

// A claim is a path that the candidate wants for itself.
type claim struct {
	path string
	node *vfs.Node
}

// claims lists them by the place that they land in. Directories can be shared, and
// dpkg lets a link pass where a directory is.
func (t *trial) claims() map[string]claim {
	claims := map[string]claim{}
	for name, node := range t.Files.All() {
		there, err := t.root.Resolve("/" + name)
		isDir := err == nil && there.Info.IsDir()
		if node.Mode.IsDir() && (isDir || err != nil) || node.IsLink() && isDir && t.isDeb() {
			continue
		}
		claims[vfs.Place(t.root, "/"+name)] = claim{"/" + name, node}
	}
	return claims
}

func (t *trial) checkPaths(ctx context.Context) {
	claims, baseNames := t.claims(), map[string]bool{}
	for place := range claims {
		baseNames[path.Base(place)] = true
	}
	for _, other := range t.after.members {
		// Of two candidates, the one with the later name reports.
		if other.Name == t.self.Name || other.candidate != nil && other.Name > t.self.Name {
			continue
		}
		if t.isDeb() && (t.replaces(t.self, other) || t.replaces(other, t.self)) {
			continue
		}
		var taken []string
		severity := warning
		for owned := range other.paths() {
			if !baseNames[path.Base(owned)] {
				continue
			}
			c, isClaimed := claims[vfs.Place(t.root, owned)]
			if !isClaimed || t.mayShare(ctx, c, other, owned) {
				continue
			}
			taken = append(taken, c.path)
			// dpkg compares the paths as they are spelled, and so overwrites
			// /bin/x with /usr/bin/x unawares. A profile has no contents to compare.
			if t.isDeb() && owned == c.path || !t.isDeb() && (t.View.Profile == nil || other.candidate != nil) {
				severity = refusal
			}
		}
		t.reportPaths(other, severity, taken)
	}
}

func (t *trial) reportPaths(owner *member, severity Severity, taken []string) {
	if len(taken) == 0 {
		return
	}
	slices.Sort(taken)
	where := "the package " + owner.Name + " of " + t.Name
	if owner.candidate != nil {
		where = owner.candidate.Label
	}
	p := Problem{
		Code: code.PathConflict, Severity: severity,
		Message: fmt.Sprintf("%s holds %s, which %s owns too", t.Label, text.Some(taken, 2), where),
		Fix:     fmt.Sprintf("pack it with --prefix /opt/%s, or have it replace %s", t.self.Name, owner.Name),
	}
	if len(taken) > 1 {
		p.Files = taken
	}
	t.problems = append(t.problems, p)
}

// mayShare reports whether two packages can have one path: debs if one of them
// diverts the other's file, and rpms if both have the same file.
func (t *trial) mayShare(ctx context.Context, c claim, other *member, owned string) bool {
	var theirs *vfs.Node
	if other.candidate != nil {
		theirs = other.candidate.Files.Get(vfs.Name(owned))
	}
	if theirs != nil && theirs.Mode.IsDir() && c.node.Content == nil {
		return true
	}
	if t.isDeb() {
		diverts := func(m *member) bool {
			willDivert := strings.Contains(m.PreInstall, "dpkg-divert") && strings.Contains(m.PreInstall, path.Base(owned))
			return willDivert || t.database.Diverted[owned] == m.Name
		}
		return diverts(t.self) || diverts(other)
	}
	if theirs == nil {
		theirs = t.installedNode(owned)
	}
	return isSameFile(ctx, c.node, theirs)
}

// installedNode describes a file of the system, or returns an empty node.
func (t *trial) installedNode(name string) *vfs.Node {
	name = vfs.Name(vfs.Place(t.root, name))
	if link, err := fs.ReadLink(t.View.FS, name); err == nil {
		return vfs.NewLink(link)
	}
	info, err := fs.Lstat(t.View.FS, name)
	if err != nil || !info.Mode().IsRegular() {
		return new(vfs.Node)
	}
	return &vfs.Node{Mode: info.Mode(), Content: &vfs.Content{Size: info.Size(), Open: func() (vfs.File, error) { return vfs.OpenAt(t.View.FS, name) }}}
}

func isSameFile(ctx context.Context, a, b *vfs.Node) bool {
	if a.Content == nil || b.Content == nil {
		return a.IsLink() && a.Link == b.Link
	}
	if a.Mode != b.Mode || a.Size() != b.Size() {
		return false
	}
	first, err := a.Content.SHA256(ctx)
	second, _ := b.Content.SHA256(ctx)
	return err == nil && first == second
}
