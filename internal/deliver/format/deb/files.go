package deb

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// fitAttributes removes from the files what dpkg cannot install, or would get wrong.
func (d *deb) fitAttributes() {
	setsThem := strings.Contains(d.Scripts[packaging.PostInstall], "setcap")
	for name, node := range d.Root.All() {
		if node.Capabilities != "" {
			loss := format.Loss{Kind: plan.ChangedCapabilities, Severity: verify.Warning, Reason: "a deb cannot hold file capabilities", Fix: "run setcap in a postinstall script"}
			if setsThem {
				loss.Severity, loss.Fix = verify.Note, ""
			}
			d.Lose(loss, d.PlanPath(name), node.Capabilities)
			node.Capabilities = ""
		}
		// Where an account is missing dpkg goes by its number, which is someone else's there.
		if node.IsSetID() && node.Owner != "" {
			node.UID = 0
		}
		if node.IsSetID() && node.Group != "" {
			node.GID = 0
		}
	}
}

// dpkg never replaces a directory by a link. It removes the old version's files,
// keeps the directory, and reports success.
const linkFunction = `# dpkg keeps a directory of an earlier version where this one has a link.
bundle_dir_to_link() {
	bundle_dir="${DPKG_ROOT:-}$1"
	if [ -L "$bundle_dir" ] || [ ! -d "$bundle_dir" ]; then
		return 0
	elif rmdir -- "$bundle_dir" 2>/dev/null; then
		ln -s -- "$2" "$bundle_dir"
	elif [ -n "$3" ] && [ ! -e "$bundle_dir.dpkg-old" ] && [ "$(dpkg-query -S "$1")" = "$DPKG_MAINTSCRIPT_PACKAGE: $1" ]; then
		mv -- "$bundle_dir" "$bundle_dir.dpkg-old"
		ln -s -- "$2" "$bundle_dir"
		printf '%s is now a link; what was left in it is in %s.dpkg-old\n' "$1" "$1" >&2
	else
		printf '%s should be a link to %s, but holds files of others\n' "$1" "$2" >&2
	fi
}
`

// finishLinks has the postinst make the links that dpkg would not, before the user's own commands.
func (d *deb) finishLinks() {
	var calls strings.Builder
	var links []string
	for name, node := range d.DirLinks() {
		links = append(links, "/"+name)
		fmt.Fprintf(&calls, "\tbundle_dir_to_link %s %s \"${2:-}\"\n", text.ShellWord("/"+name), text.ShellWord(node.Link))
	}
	if len(links) == 0 {
		return
	}
	script := cmp.Or(d.Scripts[packaging.PostInstall], "#!/bin/sh -e\n")
	isShell := func(word string) bool { return slices.Contains([]string{"sh", "dash", "bash"}, path.Base(word)) }
	if !slices.ContainsFunc(packaging.Interpreter(script), isShell) {
		d.Findings = append(d.Findings, verify.Finding{
			Code: code.NotKept, Severity: verify.Note, Files: links,
			Message: "where an earlier version of the deb had a directory, dpkg will keep that in place of these links",
			Fix:     "write postinstall for sh or bash, and the deb mends that",
		})
		return
	}
	first, rest, _ := strings.Cut(script, "\n")
	d.Scripts[packaging.PostInstall] = fmt.Sprintf("%s\n%sif [ \"${1:-}\" = configure ]; then\n%sfi\n%s", first, linkFunction, &calls, rest)
}
