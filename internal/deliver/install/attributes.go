package install

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// restore gives a node of an artifact what its record says of it.
func restore(node *vfs.Node, file manifest.File) {
	if !node.IsLink() {
		node.Mode = node.Mode.Type() | fs.FileMode(file.Mode)
	}
	node.Owner, node.Group, node.Capabilities = file.Owner, file.Group, file.Capabilities
	if file.Time != 0 {
		node.Time = time.Unix(file.Time, 0)
	}
}

// attributesFor returns what can be given of a node's owner and capabilities, and reports the rest.
func (p *placer) attributesFor(at string, node *vfs.Node) (vfs.Attributes, error) {
	attributes, err := node.HostAttributes()
	// A tree that an ordinary user stages gets its owners from whatever packages it.
	if err != nil && (!p.staging || os.Geteuid() == 0) {
		return attributes, fmt.Errorf("%s: %w", at, err)
	}
	if attributes.OwnerErr != nil {
		p.notKept(at, "files lack their owner or group, as "+attributes.OwnerErr.Error())
	}
	if attributes.CapabilitiesErr != nil {
		p.notKept(at, "files lack their capabilities, as "+attributes.CapabilitiesErr.Error())
	}
	if node.Mode.IsDir() && dirMode(node.Mode, 0) != node.Mode {
		p.notKept(at, "directories stay open to their owner, who could not upgrade or remove them otherwise")
	}
	return attributes, nil
}

// notKept names a file in the one warning that has a message.
func (c *change) notKept(at, message string) { c.sayNotKept(verify.Warning, at, message) }

func (c *change) sayNotKept(severity verify.Severity, at, message string) {
	i := slices.IndexFunc(c.findings, func(f verify.Finding) bool { return f.Message == message })
	if i < 0 {
		i = len(c.findings)
		c.findings = append(c.findings, verify.Finding{Code: code.NotKept, Severity: severity, Message: message})
	}
	c.findings[i].Files = append(c.findings[i].Files, at)
}

// dirMode does not depend on the umask, but keeps a setgid bit that was
// inherited: that is how a group shares a prefix.
func dirMode(wanted, made fs.FileMode) fs.FileMode {
	if os.Geteuid() != 0 {
		wanted |= 0o700
	}
	return wanted | made&fs.ModeSetgid
}

// isAsWanted reports whether a file with the right content needs no new attributes either.
func isAsWanted(info fs.FileInfo, node *vfs.Node, old manifest.File) bool {
	owner, group := node.Accounts()
	if owner+group+node.Capabilities+old.Owner+old.Group+old.Capabilities != "" {
		return false
	}
	return node.IsLink() || info.Mode() == node.Mode && node.TimeOr(info.ModTime()).Equal(info.ModTime())
}

// replacementTime keeps a file that replaces one of this very second from getting
// its time too, by which Python would take the two for one.
func replacementTime(old fs.FileInfo) time.Time {
	if now := time.Now(); old.ModTime().Unix() >= now.Unix() && old.ModTime().Before(now.Add(time.Minute)) {
		return old.ModTime().Add(time.Second)
	}
	return time.Time{}
}

// adjustDir sees to a directory that is there already, and for which the bundle
// asks an unusual mode or owner. One that is not the bundle's alone stays as it is.
func (p *placer) adjustDir(at string, node *vfs.Node, info fs.FileInfo) error {
	owner, group := node.Accounts()
	isUsual := node.Mode == vfs.NewDir().Mode
	if !isUsual && p.isGroupShared(at) {
		node = p.forGroup(at, node)
	}
	if owner+group == "" && (isUsual || info.Mode() == dirMode(node.Mode, info.Mode())) {
		return nil
	}
	if !slices.Equal(p.dirClaims[at], []*Receipt{p.old}) {
		p.notKept(at, "directories that were there already keep their own mode and owner")
		return nil
	}
	attributes, err := p.attributesFor(at, node)
	p.adjustments = append(p.adjustments, step{Path: at, node: node, attributes: attributes})
	return err
}

// adjustDirs follows the journal's steps. If it is cut short, the next install does it.
func (s *site) adjustDirs(steps []step) error {
	for _, step := range steps {
		if err := s.finishEntry(step.Path, step); err != nil {
			return s.failure("changing", step.Path, err)
		}
	}
	return nil
}

// finishEntry gives what is at name the time, owner, mode and capabilities of a step.
func (s *site) finishEntry(name string, step step) error {
	mode := step.node.Mode
	if mode.IsDir() {
		made, err := s.root.Lstat(name)
		if err != nil {
			return err
		}
		mode = dirMode(mode, made.Mode())
	}
	return s.do(func() error {
		if date := step.node.TimeOr(step.time); !date.IsZero() && mode.IsRegular() {
			if err := s.root.Chtimes(name, date, date); err != nil {
				return err
			}
		}
		return step.attributes.Apply(s.root, name, mode)
	})
}
