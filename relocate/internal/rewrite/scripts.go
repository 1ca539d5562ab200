package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/shebang"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// The kernel takes the interpreter of a script only by an absolute path, or one
// from the working directory. In a bundle that may lie anywhere, the #! line
// therefore has a shell find the interpreter from the script's own place. Only the
// first line changes, so this works for any language, and line numbers stay right.
const relativeLine = `#!/usr/bin/env -S /bin/sh -c 'exec "$(dirname "$(readlink -f "$0")")/%s"%s "$0" "$@"'`

// Scripts rewrites each #! line that names a program of the bundle by its old path.
func Scripts(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	var scripts []*plan.File
	for file, node := range bundle.Tree.Files() {
		if node.Content != nil && node.Mode&0o111 != 0 && file.Source != "" && node.Content.HostPath() != "" {
			scripts = append(scripts, file)
		}
	}
	var relative, stuck []string
	for _, file := range scripts {
		node := bundle.Tree.Get(file.Path)
		line, err := readShebang(node.Content)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("%s: %w", file.Source, vfs.Cause(err)))
		}
		interpreter := placeOfInterpreter(build, bundle, file, line.Interpreter)
		if interpreter == "" || bundle.Request.FixedPrefix && path.Join(bundle.Request.Prefix, interpreter) == line.Interpreter {
			continue
		}
		text := newShebang(bundle, file.Path, interpreter, line.Argument)
		switch {
		case text == "":
			stuck = append(stuck, file.Path)
			continue
		case bundle.Request.FixedPrefix:
			bundle.TiedToPrefix = true
		default:
			relative = append(relative, file.Path)
		}
		node.Content = replaceHead(node.Content, line.Length, text)
		bundle.Explain(file.Source, plan.ChangedContent, "its #! line names "+interpreter+" by its old path")
	}
	const fix = "for an absolute path, pack with --prefix"
	bundle.SayOfFiles(verify.Note, code.ChangedFile, relative, "given a #! line that finds the bundle's own interpreter through env -S, which needs coreutils 8.30", fix)
	bundle.SayOfFiles(verify.Warning, code.MissingInterpreter, stuck, "started by a program of the bundle, whose new path no #! line can hold", fix)
	return nil
}

// readShebang returns the zero line for a file that is no script.
func readShebang(content *vfs.Content) (shebang.Line, error) {
	file, err := content.Open()
	if err != nil {
		return shebang.Line{}, err
	}
	line, _ := shebang.Read(file)
	return line, file.Close()
}

// placeOfInterpreter returns where the bundle has the program that a script names, or "".
func placeOfInterpreter(build *source.Build, bundle *plan.Bundle, script *plan.File, interpreter string) string {
	if !path.IsAbs(interpreter) {
		return ""
	}
	for _, tree := range build.Installed {
		place := build.PlaceOf(tree, interpreter, "")
		if place == "" && vfs.Contains(tree.Dir, script.Source) {
			place = build.GuessPlaceOf(tree, interpreter, script.Path)
		}
		if place != "" && bundle.Tree.Real(place) != "" {
			return place
		}
	}
	real := build.Root.Real(interpreter)
	for _, b := range bundle.Binaries {
		// Every target has its own /bin/sh, and a system's script is content with that.
		if b.Source == real && b.IsProgram() && b.Class == manifest.Own && !slices.Contains(rules.SystemProgramDirs, path.Dir(interpreter)) {
			return b.Path
		}
	}
	return ""
}

var isPlainText = regexp.MustCompile(`^[\w./+@=,:-]*$`).MatchString

// newShebang returns the line for a script and an interpreter of the tree, or "" if there can be none.
func newShebang(bundle *plan.Bundle, script, interpreter, argument string) string {
	var line string
	absolute, relative := path.Join(bundle.Request.Prefix, interpreter), vfs.Relative(path.Dir(script), interpreter)
	switch {
	case bundle.Request.FixedPrefix && !strings.ContainsAny(absolute, " \t"):
		line = strings.TrimSpace("#!" + absolute + " " + argument)
	case bundle.OS == "linux" && isPlainText(relative+argument): // macOS splits the line at its spaces
		line = fmt.Sprintf(relativeLine, relative, strings.TrimSuffix(" "+argument, " "))
	}
	if len(line) >= shebang.Limit {
		return ""
	}
	return line
}

// replaceHead returns a view of content with text in place of its first bytes.
func replaceHead(content *vfs.Content, length int, text string) *vfs.Content {
	return content.Edited(content.Size-int64(length)+int64(len(text)), func(r io.ReaderAt) io.ReaderAt {
		return headReader{text, io.NewSectionReader(r, int64(length), content.Size-int64(length))}
	})
}

// A headReader reads a text, and then the rest of a file.
type headReader struct {
	head string
	rest io.ReaderAt
}

func (h headReader) ReadAt(p []byte, offset int64) (int, error) {
	inHead := copy(p, h.head[min(offset, int64(len(h.head))):])
	if inHead == len(p) {
		return inHead, nil
	}
	n, err := h.rest.ReadAt(p[inHead:], offset+int64(inHead-len(h.head)))
	return inHead + n, err
}
