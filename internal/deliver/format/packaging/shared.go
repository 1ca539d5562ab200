package packaging

// A package installs beside other software, and must not claim what all of it shares.

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// PlanPath returns what the plan calls a file of Root: its path from the prefix,
// or else its absolute one.
func (p *Package) PlanPath(name string) string {
	if inner, inside := vfs.Within(p.Request.Prefix, "/"+name); inside {
		return inner
	}
	return "/" + name
}

// leaveOutIndexes keeps those below a prefix of the package's own, where nothing would remake them.
func (p *Package) leaveOutIndexes() {
	for name, node := range p.Root.All() {
		tool := rules.IndexTool(rules.BelowSharedPrefix(name))
		if tool == "" || node.Mode.IsDir() {
			continue
		}
		p.Root.Remove(name)
		loss := format.Loss{Kind: plan.LeftOut, Severity: verify.Note, Reason: fmt.Sprintf("the %s leaves out an index that all packages share, and that %s remakes", p.dialect.Format, tool)}
		if strings.HasPrefix(name, "usr/local/") {
			loss.Severity, loss.Fix = verify.Warning, "no system does that by itself for /usr/local, so run it in a postinstall script"
		}
		p.Lose(loss, p.PlanPath(name), "")
	}
}

func (p *Package) checkSystemDirs() {
	for name, node := range p.Root.All() {
		if !node.IsLink() {
			continue
		}
		if info, err := fs.Stat(p.Root, name); err == nil && info.IsDir() && rules.IsBaseSystemDir(name) {
			p.Findings = append(p.Findings, verify.Finding{
				Code: code.PathConflict, Severity: verify.Error, File: "/" + name,
				Message: fmt.Sprintf("the %s would own /%s as a link to %s, but that is a directory of the base system", p.dialect.Format, name, node.Link),
				Fix:     fmt.Sprintf("add --exclude %s, or --prefix /opt/%s", text.ShellWord(p.PlanPath(name)), p.Request.Name),
			})
		}
	}
}

// DirLinks yields the links that lead to no file of the package. An earlier
// version may have had a directory in such a place.
func (p *Package) DirLinks() vfs.Entries {
	return func(yield func(string, *vfs.Node) bool) {
		for name, node := range p.Root.All() {
			if !node.IsLink() {
				continue
			}
			if info, err := fs.Stat(p.Root, name); (err != nil || info.IsDir()) && !yield(name, node) {
				return
			}
		}
	}
}
