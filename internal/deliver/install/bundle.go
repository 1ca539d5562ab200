package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// debugDir is where split debug files go. Below /usr, debuggers look there unasked.
const debugDir = "lib/debug"

// Bundle is a tree that is ready to be installed.
type Bundle struct {
	Record *manifest.Record
	// Findings are those of planning or opening it.
	Findings []verify.Finding

	files  *vfs.Tree
	closer io.Closer
	// keptAs is the ID of the version that the bundle is read back from, if it is.
	// withoutDefault then lists the shared files that it has no copy of.
	keptAs         string
	withoutDefault []string
}

// Close releases the artifact that the bundle is read from.
func (b *Bundle) Close() error {
	if b.closer == nil {
		return nil
	}
	return b.closer.Close()
}

// FromPlan takes a plan whose report is OK, with its debug files.
func FromPlan(planned *plan.Bundle) (*Bundle, error) {
	root, err := planned.Installed("")
	if err != nil {
		return nil, err
	}
	b := &Bundle{Record: planned.Record, Findings: slices.Clone(planned.Report.Findings), files: vfs.NewTree()}
	outside, err := b.take(root, vfs.Name(planned.Request.Prefix), ".")
	b.leaveOut(outside)
	if err == nil && planned.Debug != nil {
		_, err = b.take(planned.Debug, ".", debugDir)
	}
	return b, err
}

// take copies what lies below dir to the bundle's directory to, and lists the other files.
func (b *Bundle) take(from *vfs.Tree, dir, to string) (others []string, _ error) {
	for name, node := range from.All() {
		if inner, ok := vfs.Within(dir, name); ok {
			if err := b.files.Put(path.Join(to, inner), node); err != nil {
				return nil, err
			}
		} else if !node.Mode.IsDir() {
			others = append(others, "/"+name)
		}
	}
	return others, nil
}

func (b *Bundle) leaveOut(outside []string) {
	if len(outside) > 0 {
		b.Findings = append(b.Findings, verify.Finding{
			Code: code.LeftOut, Severity: verify.Warning, Files: outside,
			Message: fmt.Sprintf("left out %s, as install writes nothing outside the prefix", text.Count(len(outside), "file")),
			Fix:     "give them a destination below the prefix, or install a deb or rpm",
		})
	}
}

// ErrNotArtifact is returned for a path that is input for planning.
var ErrNotArtifact = errors.New("not an artifact")

// OpenArtifact opens an archive, package or directory that pack has written.
func OpenArtifact(ctx context.Context, name string) (*Bundle, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, ErrNotArtifact
	}
	b, isPackage := &Bundle{files: vfs.NewTree()}, false
	var tree *vfs.Tree
	if info.IsDir() {
		tree, err = readArtifactDir(name)
	} else if opened, openErr := archive.Open(ctx, name, ""); errors.Is(openErr, archive.ErrUnknownFormat) {
		return nil, ErrNotArtifact
	} else if openErr != nil {
		return nil, openErr
	} else {
		tree, b.closer, isPackage = opened.Tree, opened, opened.Kind.IsPackage()
	}
	if err == nil {
		err = b.takeRecorded(tree, isPackage)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), b.Close())
	}
	return b, nil
}

// readArtifactDir takes a directory that holds one record and no receipt.
func readArtifactDir(name string) (*vfs.Tree, error) {
	dir, err := vfs.RealPath(name)
	if err != nil {
		return nil, err
	}
	if records, _ := os.ReadDir(path.Join(dir, manifest.RecordDir)); len(records) != 1 || !isRecord(path.Join(manifest.RecordDir, records[0].Name())) {
		return nil, ErrNotArtifact
	}
	tree := vfs.NewTree()
	return tree, fs.WalkDir(vfs.Dir(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err != nil {
			return err
		}
		node := &vfs.Node{Mode: info.Mode()}
		if node.IsLink() {
			node.Link, err = os.Readlink(path.Join(dir, name))
		} else if info.Mode().IsRegular() {
			node.Content = vfs.HostContent(vfs.Entry{Path: path.Join(dir, name), Info: info})
		}
		return errors.Join(err, tree.Put(name, node))
	})
}

func isRecord(name string) bool {
	return strings.HasSuffix("/"+path.Dir(name), "/"+manifest.RecordDir) && path.Ext(name) == ".json" && !isReceipt(name)
}

// findRecord returns the record that lies highest, and the directory that it describes.
func findRecord(tree *vfs.Tree) (_ *manifest.Record, dir string, err error) {
	var highest []string
	for name := range tree.All() {
		switch {
		case !isRecord(name):
		case len(highest) == 0 || strings.Count(name, "/") < strings.Count(highest[0], "/"):
			highest = []string{name}
		case strings.Count(name, "/") == strings.Count(highest[0], "/"):
			highest = append(highest, name)
		}
	}
	if len(highest) != 1 {
		return nil, "", fmt.Errorf("it holds %s of bundle, not one; unpack it, and install the directory", text.Count(len(highest), "record"))
	}
	record, err := subject.ReadRecord(vfs.NewRoot(tree), "/"+highest[0])
	if err == nil && path.Base(highest[0]) != path.Base(record.Path()) {
		err = fmt.Errorf("it is the record of %s", record.Name)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", highest[0], err)
	}
	return record, path.Clean(strings.TrimSuffix(highest[0], record.Path())), nil
}

// takeRecorded takes what the record lists, and refuses an artifact that is at
// odds with it. Verification compares the contents.
func (b *Bundle) takeRecorded(tree *vfs.Tree, isPackage bool) (err error) {
	var dir string
	if b.Record, dir, err = findRecord(tree); err != nil {
		return err
	}
	strays, err := b.take(tree, dir, ".")
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, file := range append(slices.Clone(b.Record.Files), manifest.File{Path: b.Record.Path(), Mode: 0o644}) {
		node := b.files.Get(file.Path)
		if node == nil && rules.IndexTool(file.Path) != "" {
			continue // a package leaves it out
		}
		if node == nil || node.Link != file.Link || file.Link == "" && node.Content == nil {
			return fmt.Errorf("its record lists %s, which is missing, lies behind a link, or is of another kind", file.Path)
		}
		listed[file.Path] = true
		restore(node, file)
		b.warnOfSetID(file)
	}
	b.restoreDirs()
	for name, node := range b.files.All() {
		switch {
		case listed[name] || node.Mode.IsDir():
		case isPackage:
			b.remove(name) // a deb's changelog and the like
		default:
			strays = append(strays, name)
		}
	}
	if len(strays) > 0 && !isPackage {
		return fmt.Errorf("it holds %s, which its record does not list; to install a directory as it is, add --layout keep", text.Some(strays, 3))
	}
	b.leaveOut(strays)
	return nil
}

func (b *Bundle) restoreDirs() {
	for _, dir := range b.Record.Dirs {
		if node := b.files.Get(dir.Path); node != nil && node.Mode.IsDir() {
			restore(node, dir)
		}
	}
}

// remove drops a file, and the directories that held nothing else.
func (b *Bundle) remove(name string) {
	for ; name != "."; name = path.Dir(name) {
		if entries, _ := fs.ReadDir(b.files, name); len(entries) > 0 && b.files.Get(name).Mode.IsDir() {
			return
		}
		b.files.Remove(name)
	}
}

// warnOfSetID is for the records of the first release, which name no owners.
func (b *Bundle) warnOfSetID(file manifest.File) {
	if file.Owner == "" && fs.FileMode(file.Mode)&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		b.Findings = append(b.Findings, verify.Finding{
			Code: code.PrivilegedProgram, Severity: verify.Warning, File: file.Path,
			Message: file.Path + " is setuid or setgid, and from an artifact it belongs to whoever installs it",
			Fix:     "if that is not meant, change its owner afterwards, or install a deb or rpm",
		})
	}
}
