package rpm

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/verify"
)

// ownsDir reports whether the rpm of a project owns one of its directories. An
// rpm removes only those. But two packages that own one directory conflict unless
// they agree on its mode and owner, and a base system has /usr/bin at 0555, /lib
// as a link and /etc/sudoers.d at 0750.
func ownsDir(name string, node *vfs.Node, project string) bool {
	if rules.IsBaseSystemDir(name) {
		return false
	}
	// /etc/NAME.d takes other packages' additions to the settings of NAME.
	base, isDropIn := strings.CutSuffix(path.Base(name), ".d")
	return !isDropIn || path.Dir(name) != "etc" || base == project || node.Listed
}

// reportUnownedDir says what is lost of a directory that the rpm does not list.
func (r *rpm) reportUnownedDir(name string, node *vfs.Node) {
	lose := func(kind plan.ChangeKind, what, had string) {
		reason := "the rpm leaves directories of the base system as they are, so it lacks " + what
		r.Lose(format.Loss{Kind: kind, Severity: verify.Note, Reason: reason}, r.PlanPath(name), had)
	}
	if entries, _ := fs.ReadDir(r.Root, name); len(entries) == 0 {
		lose(plan.LeftOut, "empty ones", "")
	}
	if node.Mode != vfs.NewDir().Mode {
		lose(plan.ChangedMode, "their modes", fmt.Sprintf("%04o", vfs.UnixMode(node.Mode)))
	}
	if owner := format.OwnerOf(node); owner != "" {
		lose(plan.ChangedOwner, "their owners", owner)
	}
}
