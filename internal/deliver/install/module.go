package install

// A modulefile inside the prefix is one more file of the bundle. One outside it
// is beyond the journal: it is written under a hidden name before the change,
// and renamed after it.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"unicode"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/modulefile"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Modulefile is a receipt's entry for one.
type Modulefile struct {
	// Path is relative if it is inside the prefix. It does not include DESTDIR.
	Path string `json:"path"`
	// Created counts the directories that were created for one outside the prefix.
	Created int `json:"created,omitempty"`
}

// createdAbove counts the directories above another file that lie in one which was created for this.
func (m Modulefile) createdAbove(file string) (count int) {
	top := m.Path
	for i := 0; i < m.Created && path.Dir(top) != "/" && path.IsAbs(top); i++ {
		top = path.Dir(top)
	}
	for dir := path.Dir(file); path.IsAbs(top) && top != "/" && vfs.Contains(top, dir); dir = path.Dir(dir) {
		count++
	}
	return count
}

// A moduleChange is what happens to modulefiles outside the prefix.
type moduleChange struct {
	*site
	// entry is the new receipt's, and content is nil unless it is to be written.
	entry   Modulefile
	content []byte
	// old is to be removed, if it has a path.
	old Modulefile

	batch   publish.Batch
	created int
}

func (s *site) modulePlace(m Modulefile) string { return path.Join("/", s.DestDir, m.Path) }

// readModule returns what is at an entry's path, and whether it is the old install's, unedited.
func (s *site) readModule(m Modulefile, old *Receipt) (data []byte, exists, ours bool) {
	data, _ = vfs.ReadHostFile(s.modulePlace(m), modulefile.MaxSize)
	_, err := os.Lstat(s.modulePlace(m))
	return data, err == nil, modulefile.Module{Name: old.Bundle, Prefix: old.Prefix}.IsUnedited(data)
}

// planModule plans the modulefile that the options name, or else the one that the bundle had.
func (s *site) planModule(ctx context.Context, p *placer, b *Bundle, options Options) (*moduleChange, error) {
	m := &moduleChange{site: s, entry: p.old.Modulefile}
	if name := options.Modulefile; name != "" {
		if path.Ext(name) == ".lua" {
			return nil, fmt.Errorf("%s: the modulefile is Tcl, which both module systems read; leave out .lua", name)
		}
		if inner, inside := vfs.Within(vfs.Place(p.host, s.path), vfs.Place(p.host, path.Join(s.DestDir, name))); inside {
			name = inner
		}
		if name != m.entry.Path {
			m.retire(p.change)
			if m.old.Path != "" {
				p.findings = append(p.findings, verify.Finding{
					Code: code.NotKept, Severity: verify.Note, File: m.old.Path, Message: "the earlier modulefile " + m.modulePlace(m.old) + " is removed, as a bundle has only one",
				})
			}
			m.entry = Modulefile{Path: name, Created: p.old.Modulefile.createdAbove(name)}
		}
	}
	if m.entry.Path == "" {
		return m, nil
	}
	content, err := modulefile.Module{Name: p.Bundle, Prefix: s.Dir}.Render(b.Record.Version, b.files)
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(s.Dir, func(r rune) bool { return r > unicode.MaxASCII }) {
		p.notKept(m.entry.Path, "the prefix is not ASCII, so the modulefile names it rightly only for users with a UTF-8 locale")
	}
	if (options.Versioned || p.old.IsVersioned()) && path.Base(options.Modulefile) == b.Record.Version {
		p.findings = append(p.findings, verify.Finding{
			Code: code.NotKept, Severity: verify.Warning, File: m.entry.Path,
			Message: "the modulefile is named for one version, but after an upgrade or rollback it loads whichever is current",
			Fix:     "leave the version out of its name; or, for a module of each version, install each into a prefix of its own",
		})
	}
	if !path.IsAbs(m.entry.Path) {
		return m, p.placeModule(ctx, m.entry.Path, content)
	}
	place := s.modulePlace(m.entry)
	if err := publish.CheckFile(place); err != nil {
		return nil, err
	}
	switch data, exists, ours := s.readModule(m.entry, p.old); {
	case bytes.Equal(data, content):
	case !exists:
		m.content, p.changes = content, append(p.changes, Change{m.entry.Path, Add})
	case ours || options.Force && options.Modulefile != "":
		m.content, p.changes = content, append(p.changes, Change{m.entry.Path, Replace})
	case m.entry.Path == p.old.Modulefile.Path:
		m.keepEdited(p.change, m.entry)
	default:
		return nil, &ConflictError{filesInTheWay, []verify.Finding{{
			Code: code.FileConflict, Severity: verify.Error, File: m.entry.Path,
			Message: place + " is there already, and is not this install's", Fix: "add --force to replace it, or name another --modulefile",
		}}}
	}
	return m, nil
}

// placeModule treats a modulefile inside the prefix like configuration, as sites add to theirs.
func (p *placer) placeModule(ctx context.Context, name string, content []byte) error {
	if name == "." || vfs.Contains(versionsDir, name) {
		return fmt.Errorf("%s cannot be a modulefile; name another --modulefile", path.Join(p.dir, name))
	}
	tree := vfs.NewTree()
	if err := tree.Put(name, &vfs.Node{Mode: 0o644, Content: vfs.Bytes(content)}); err != nil {
		return err
	}
	p.recorded[name] = manifest.File{Config: true}
	return p.placeAll(ctx, tree)
}

// retire plans to remove the old install's modulefile.
func (m *moduleChange) retire(c *change) {
	old := c.old.Modulefile
	if !path.IsAbs(old.Path) {
		return
	}
	if _, exists, ours := m.readModule(old, c.old); ours {
		m.old, c.changes = old, append(c.changes, Change{old.Path, Remove})
	} else if exists {
		m.keepEdited(c, old)
	}
}

func (m *moduleChange) keepEdited(c *change, entry Modulefile) {
	c.changes = append(c.changes, Change{entry.Path, Keep})
	c.findings = append(c.findings, verify.Finding{
		Code: code.KeptFile, Severity: verify.Note, File: entry.Path, Message: "kept " + m.modulePlace(entry) + ", which has changed since it was installed",
	})
}

// stage writes the new file under a hidden name. Call close afterwards.
func (m *moduleChange) stage() (err error) {
	if m.content == nil {
		return nil
	}
	place := m.modulePlace(m.entry)
	if m.created, err = m.makeDirs(path.Dir(place)); err != nil {
		return fmt.Errorf("cannot write %s: %w", place, vfs.Cause(err))
	}
	m.entry.Created = max(m.entry.Created, m.created)
	return m.batch.AddFile(place, 0o644, func(file *os.File) error {
		_, err := file.Write(m.content)
		return err
	})
}

// commit follows the change to the prefix.
func (m *moduleChange) commit(ctx context.Context) error {
	if err := m.batch.Commit(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("the prefix is changed, but %w; run the command again", err)
	}
	return m.removeOld()
}

func (m *moduleChange) removeOld() error {
	if m.old.Path == "" {
		return nil
	}
	place := m.modulePlace(m.old)
	if err := os.Remove(place); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("the prefix is changed, but the modulefile %s remains: %w; remove it yourself", place, vfs.Cause(err))
	}
	removeLevels(path.Dir(place), m.old.Created)
	return nil
}

func (m *moduleChange) close() {
	m.batch.Close()
	removeLevels(path.Dir(m.modulePlace(m.entry)), m.created)
}
