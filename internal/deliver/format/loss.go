package format

import (
	"cmp"
	"fmt"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/verify"
)

// Loss is something that an artifact cannot keep, of any number of files.
type Loss struct {
	Kind plan.ChangeKind
	// Reason names the artifact.
	Reason, Fix string
	Severity    verify.Severity
}

// OwnerOf returns a node's owner as USER:GROUP, or "" for root:root.
func OwnerOf(node *vfs.Node) string {
	owner, group := node.Accounts()
	if both := cmp.Or(owner, "root") + ":" + cmp.Or(group, "root"); both != "root:root" {
		return both
	}
	return ""
}

// LoseOwner reports an owner that an artifact cannot keep. It refuses a file
// that would then run as someone else.
func (j Job) LoseOwner(path string, node *vfs.Node, reason, fix string) error {
	if node.IsSetID() {
		return fmt.Errorf("%s is setuid or setgid, so it has to stay %s's, but %s; %s", text.Printable(path), OwnerOf(node), reason, fix)
	}
	j.Lose(Loss{plan.ChangedOwner, reason, fix, verify.Warning}, path, OwnerOf(node))
	return nil
}

// LoseCapabilities reports those of a node, if it has any.
func (j Job) LoseCapabilities(path string, node *vfs.Node, reason, fix string) {
	if node.Capabilities != "" {
		j.Lose(Loss{plan.ChangedCapabilities, reason, fix, verify.Warning}, path, node.Capabilities)
	}
}
