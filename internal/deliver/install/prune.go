package install

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// prune drops from r all but the current version and the newest others, keep in
// all. With a keep of 0 every version stays.
func (p *placer) prune(r *Receipt, keep int) {
	excess := len(r.Versions) - keep
	if keep == 0 || excess <= 0 {
		return
	}
	running := runningPrograms()
	r.Versions = slices.DeleteFunc(r.Versions, func(v KeptVersion) bool {
		if excess == 0 || v.ID == r.Current {
			return false
		}
		excess--
		dir := versionDir(p.Bundle, v.ID)
		if slices.ContainsFunc(running, func(program string) bool { return vfs.Contains(path.Join(p.dir, dir), program) }) {
			p.findings = append(p.findings, verify.Finding{
				Code: code.KeptFile, Severity: verify.Note, Message: fmt.Sprintf("kept %s %s, as one of its programs is running", p.Bundle, v.Version),
			})
			return false
		}
		p.findings = append(p.findings, verify.Finding{
			Code: code.NotKept, Severity: verify.Note, Message: fmt.Sprintf("%s %s is pruned, as --keep is %d", p.Bundle, v.Version, keep),
		})
		return true
	})
}

// runningPrograms lists the programs of the processes that Linux lets this user see.
func runningPrograms() (programs []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range links {
		if program, err := os.Readlink(link); err == nil {
			programs = append(programs, program)
		}
	}
	return programs
}
