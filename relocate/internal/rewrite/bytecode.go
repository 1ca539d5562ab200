package rewrite

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// KeepBytecodeFresh lets each Python source with fresh bytecode keep its time.
// The bytecode states that time, and Python compiles the source again if they
// differ. As the time is among the input's bytes, artifacts stay reproducible.
func KeepBytecodeFresh(_ context.Context, _ *source.Build, bundle *plan.Bundle) error {
	var outdated []string
	for _, tree := range []*plan.Tree{bundle.Tree, bundle.Outside} {
		for file, bytecode := range tree.Files() {
			if path.Ext(file.Path) != ".pyc" || bytecode.Content == nil {
				continue
			}
			name := tree.Real(sourceOf(file.Path))
			node := tree.Get(name)
			if node == nil || node.Content == nil {
				continue
			}
			stated, err := statedTimes(bytecode.Content)
			if err != nil {
				return err
			}
			if modified := node.Content.Modified; modified != 0 && slices.Contains(stated, modified) {
				node.Time = time.Unix(modified, 0).UTC()
			} else if input, err := os.Stat(tree.File(name).Source); err == nil && slices.Contains(stated, input.ModTime().Unix()) {
				outdated = append(outdated, file.Path)
			}
		}
	}
	bundle.SayOfFiles(verify.Note, code.NotKept, outdated, "bytecode of a source that had to be changed, which Python will compile again", "leave that bytecode out with --exclude")
	return nil
}

// sourceOf leads from __pycache__/m.cpython-312.pyc, or Python 2's m.pyc, to m.py.
func sourceOf(bytecode string) string {
	dir := path.Dir(bytecode)
	if path.Base(dir) == "__pycache__" {
		dir = path.Dir(dir)
	}
	module, _, _ := strings.Cut(path.Base(bytecode), ".")
	return path.Join(dir, module+".py")
}

// statedTimes returns what may be the source's time in a header. It follows the
// magic number, and since Python 3.7 a word of flags, which is 0 if there is a time.
func statedTimes(bytecode *vfs.Content) ([]int64, error) {
	file, err := bytecode.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var header [12]byte
	if _, err := file.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return []int64{int64(binary.LittleEndian.Uint32(header[4:])), int64(binary.LittleEndian.Uint32(header[8:]))}, nil
}
