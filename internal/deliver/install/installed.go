package install

// Reading a bundle back from a prefix.

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/manifest"
)

// node returns the file or link at a name, or nil if neither is there.
func (v *survey) node(name string) (*vfs.Node, error) {
	info, err := v.lstat(name)
	if err != nil || info == nil {
		return nil, err
	}
	at, node := path.Join(v.dir, name), &vfs.Node{Mode: info.Mode()}
	switch {
	case node.IsLink():
		node.Link, err = os.Readlink(at)
		return node, err
	case info.Mode().IsRegular():
		node.Content = vfs.HostContent(vfs.Entry{Path: at, Info: info})
		return node, nil
	}
	return nil, nil
}

func recordPath(dir, bundle string) string {
	return path.Join(dir, (&manifest.Record{Name: bundle}).Path())
}

// readRecord reads the record of the tree in a directory of the prefix.
func (v *survey) readRecord(dir, bundle string) (*manifest.Record, error) {
	file := path.Join(v.dir, recordPath(dir, bundle))
	record, err := subject.ReadRecord(v.host, file)
	if err == nil && record.Name != bundle {
		err = fmt.Errorf("it is the record of %s", record.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, vfs.Cause(err))
	}
	return record, nil
}

// readInstalled reads the tree in dir, whose shared files are in sharedDir. It
// leaves out what is missing.
func (v *survey) readInstalled(r *Receipt, dir, sharedDir string) (*Bundle, error) {
	record, err := v.readRecord(dir, r.Bundle)
	if err != nil {
		return nil, err
	}
	b := &Bundle{Record: record, files: vfs.NewTree()}
	for _, name := range r.Dirs {
		if inner, ok := vfs.Within(sharedDir, name); ok && inSharedDir(inner) {
			name = inner
		} else if name, ok = vfs.Within(dir, name); !ok || vfs.Contains(defaultsDir(r.Bundle), name) || vfs.Contains(versionsDir, name) {
			continue
		}
		if err := b.files.Put(name, vfs.NewDir()); err != nil {
			return nil, err
		}
	}
	files := append(slices.Clone(record.Files), manifest.File{Path: record.Path(), Mode: 0o644})
	for _, file := range r.filesIn(path.Join(dir, debugDir)) {
		file.Path, _ = vfs.Within(dir, file.Path)
		files = append(files, file)
	}
	isShared := b.sharedNames()
	for _, file := range files {
		from := dir
		if isShared(file.Path) {
			from = sharedDir
		}
		node, err := v.node(path.Join(from, file.Path))
		if err == nil && node != nil {
			restore(node, file)
			err = b.files.Put(file.Path, node)
		}
		if err != nil {
			return nil, err
		}
	}
	b.restoreDirs()
	return b, nil
}

// readPlain reads a plain install. It leaves out edited shared files, which must
// not come to pass for the bundle's defaults.
func (v *survey) readPlain(ctx context.Context, r *Receipt) (*Bundle, error) {
	b, err := v.readInstalled(r, ".", ".")
	if err != nil {
		return nil, err
	}
	isShared := b.sharedNames()
	for _, file := range b.Record.Files {
		if !isShared(file.Path) || b.files.Get(file.Path) == nil {
			continue
		}
		info, err := v.lstat(file.Path)
		if err != nil {
			return nil, err
		}
		if same, err := v.holds(ctx, info, file); err != nil {
			return nil, err
		} else if !same {
			b.files.Remove(file.Path)
		}
	}
	return b, nil
}

// readVersion reads a kept version, with its defaults for shared files.
func (v *survey) readVersion(r *Receipt, id string) (*Bundle, error) {
	dir := versionDir(r.Bundle, id)
	b, err := v.readInstalled(r, dir, path.Join(dir, defaultsDir(r.Bundle)))
	if err != nil {
		return nil, err
	}
	b.keptAs = id
	isShared := b.sharedNames()
	for _, file := range b.Record.Files {
		if isShared(file.Path) && b.files.Get(file.Path) == nil {
			b.withoutDefault = append(b.withoutDefault, file.Path)
		}
	}
	return b, nil
}

func everyFile(string) bool { return true }

// putRecord puts a record into a tree, with some files marked as the user's to
// edit. Verification does not compare those with the record.
func putRecord(tree *vfs.Tree, dir string, record manifest.Record, editable func(name string) bool) error {
	record.Files = slices.Clone(record.Files)
	for i, file := range record.Files {
		record.Files[i].Config = file.Config || editable(file.Path)
	}
	data, err := record.Marshal()
	if err != nil {
		return err
	}
	return tree.Put(path.Join(dir, record.Path()), &vfs.Node{Mode: 0o644, Content: vfs.Bytes(data)})
}
