package subject

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/elffile"
)

// Skipped is a file that was not checked.
type Skipped struct {
	Label string
	Why   Why
	// Cause is worded to follow the label.
	Cause error
}

// Why is the kind of reason for which a file is skipped. A later one is graver.
type Why int

// The reasons.
const (
	Irrelevant  Why = iota // it is, or holds, no binary
	DataArchive            // an archive among a tree's data
	DamagedData            // a damaged binary that nothing would load
	Forbidden              // it could not be opened
	Broken                 // it is damaged, and meant to be used
	Opaque                 // it holds programs in a form that is not read
)

// An opaqueError names a kind of container that is not read.
type opaqueError string

func (e opaqueError) Error() string { return "it is " + string(e) + ", whose contents were not read" }

const errAppImage opaqueError = "an AppImage"

// skip classifies the error of a file that is meant to be used.
func skip(label string, err error) Skipped {
	s := Skipped{Label: label, Why: Broken, Cause: err}
	switch {
	case errors.As(err, new(opaqueError)):
		s.Why = Opaque
	case errors.As(err, new(irrelevantError)):
		s.Why = Irrelevant
	case errors.Is(err, fs.ErrPermission):
		s.Why = Forbidden
	}
	return s
}

func (inv *Inventory) skip(name string, err error) {
	s := skip(inv.Locate(name), vfs.Cause(err))
	if s.Why == Broken && inv.isData(name) {
		s.Why = DamagedData
	}
	inv.skipped = append(inv.skipped, s)
}

// isData reports whether a file that looks like a binary is only an example of one.
func (inv *Inventory) isData(name string) bool {
	if inv.Files != nil {
		return false
	}
	dataDirs := []string{"share", "doc", "test", "tests", "testdata", "fixtures"}
	if slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(dir string) bool { return slices.Contains(dataDirs, dir) }) {
		return true
	}
	info, err := fs.Stat(inv.FS, name)
	isNamedLikeLibrary := strings.Contains(path.Base(name), ".so") || slices.Contains([]string{".dylib", ".bundle", ".node"}, path.Ext(name))
	isProgram := err != nil || info.Mode()&0o111 != 0 || path.Base(path.Dir(name)) == "bin"
	return !isProgram && !isNamedLikeLibrary
}

// appImageMark is the A of "AI", which an AppImage has in place of its ELF ABI version.
const appImageMark = 'A'

var (
	opaqueMagics = map[string]opaqueError{
		"hsqs": "a SquashFS image", "7z\xbc\xaf": "a 7z archive", "xar!": "a macOS installer", "Rar!": "a RAR archive",
	}
	opaqueSuffixes = map[string]opaqueError{
		".dmg": "a disk image", ".iso": "a disk image", ".flatpak": "a Flatpak", ".sif": "an Apptainer image",
	}
)

// opaqueKind tells a container that is not read by its name, start and end, or returns nil.
func opaqueKind(name string, content *vfs.Content) error {
	file, err := content.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	// What cannot be read here fails again in the reader of its format.
	head, tail := make([]byte, min(content.Size, 16)), make([]byte, min(content.Size, 16<<10))
	_, _ = file.ReadAt(head, 0)
	_, _ = file.ReadAt(tail, content.Size-int64(len(tail)))
	switch magic := string(head[:min(4, len(head))]); {
	case opaqueMagics[magic] != "":
		return opaqueMagics[magic]
	case opaqueSuffixes[path.Ext(name)] != "":
		return opaqueSuffixes[path.Ext(name)]
	case strings.HasPrefix(magic, "#!") && bytes.IndexByte(tail, 0) >= 0:
		return opaqueError("a self-extracting script")
	case elffile.HasMagic(head) && bytes.Contains(tail, []byte("MEI\x0c\x0b\x0a\x0b\x0e")):
		return opaqueError("a one-file program of PyInstaller")
	}
	return nil
}
