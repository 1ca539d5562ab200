package relocate

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/prefixtext"
	"github.com/bundle/bundle/verify"
)

var (
	documentation = regexp.MustCompile(`^(share/)?(doc|gtk-doc|info|licenses|locale|man)/`)
	// A source file's name is there for messages, and nothing opens it.
	sourceFile = regexp.MustCompile(`\.(c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inc|inl|ipp|tcc|m|mm|s|S|[fF]|[fF]90|go|y|l)$|\.rs`)
)

// An embedding is a file, and the first path that it holds below each directory.
type embedding struct {
	name   string
	binary *binary
	paths  map[string]string
}

// reportEmbeddedPaths finds own files that name an old prefix or a build tree.
func (j *job) reportEmbeddedPaths(ctx context.Context, tree *layout, c *closure, prefixes, buildTrees []string) error {
	dirs := appendNew(slices.Clone(prefixes), buildTrees...)
	if len(dirs) == 0 {
		return nil
	}
	search := &prefixtext.Search{Dirs: dirs, Matters: func(dir, inner string) bool {
		// Everybody's files are in these, so only the tree's own count.
		if dir == "/usr" || dir == "/usr/local" {
			return strings.Contains(inner, "/") && !publicDir.MatchString(inner) && tree.Get(inner) != nil
		}
		return !sourceFile.MatchString(inner) || tree.Get(inner) != nil
	}}
	found, err := parallel.Map(ctx, ownFiles(tree, c), func(e embedding) (_ embedding, err error) {
		if e.paths, err = searchFile(ctx, search, tree.Get(e.name), e.binary); err != nil {
			err = fmt.Errorf("%s: %w", tree.sources[e.name], vfs.Cause(err))
		}
		return e, err
	})
	for _, dir := range dirs {
		var files []string
		var example string
		for _, e := range slices.Backward(found) {
			if e.paths[dir] != "" {
				files, example = append(files, e.name), e.paths[dir]
			}
		}
		if slices.Reverse(files); len(files) > 0 {
			j.sayEmbedded(dir, slices.Contains(prefixes, dir), files, example)
		}
	}
	return err
}

func ownFiles(tree *layout, c *closure) (files []embedding) {
	byDest := map[string]*binary{}
	for _, b := range c.binaries {
		byDest[b.dest] = b
	}
	for name, node := range tree.All() {
		b := byDest[name]
		if node.Content != nil && (b == nil && !documentation.MatchString(name) || b != nil && b.class == manifest.Own && b.object != nil) {
			files = append(files, embedding{name: name, binary: b})
		}
	}
	return files
}

// searchFile reads a text file whole, and of a binary only the constants and
// variables: not its code, its search path or its debug information.
func searchFile(ctx context.Context, search *prefixtext.Search, node *vfs.Node, b *binary) (paths map[string]string, err error) {
	content := node.Content
	if b != nil {
		content = vfs.HostContent(b.source)
	}
	file, err := content.Open()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if paths = map[string]string{}; b == nil {
		return paths, search.Text(ctx, io.NewSectionReader(file, 0, content.Size), paths)
	}
	// The loader does not need section names, so a file may lack them.
	sections, _ := readSections(b.object.File, file)
	budget := b.object.Size // sections that overlap are no reason to read more
	for _, s := range sections {
		isData := strings.HasPrefix(s.name, ".rodata") || s.name == ".data"
		if isData && s.Type == elf.SHT_PROGBITS && s.Size <= budget && s.Offset <= b.object.Size-s.Size && err == nil {
			budget, err = budget-s.Size, search.Data(ctx, io.NewSectionReader(file, int64(s.Offset), int64(s.Size)), paths)
		}
	}
	return paths, err
}

func (j *job) sayEmbedded(dir string, isPrefix bool, files []string, example string) {
	f := verify.Finding{Code: code.EmbeddedPath, Severity: verify.Warning, File: files[0]}
	if len(files) > 1 {
		f.Files = files
	}
	const relative = "have the file find the path from its own place"
	switch staysThere := j.fixedPrefix && j.Prefix == dir; {
	case j.staged.prefixes[dir] != "":
		f.Message = fmt.Sprintf("%s holds a path in the staging directory, which is deleted", files[0])
		f.Fix = "keep DESTDIR out of what the install rules write into files"
	case !isPrefix:
		f.Message, f.Fix = fmt.Sprintf("%s holds %s, in the build directory, and may miss it once that is gone", files[0], example), relative
	case staysThere && !j.installing:
		return
	case staysThere:
		f.Severity, f.Message = verify.Note, fmt.Sprintf("%s holds %s, and may miss it if the prefix is moved", files[0], example)
	default:
		f.Message = fmt.Sprintf("%s holds %s, in the prefix that it was built for, and may miss it anywhere else", files[0], example)
		f.Fix = fmt.Sprintf("use --prefix %s, or %s", text.ShellWord(path.Clean(dir)), relative)
		if j.fixedPrefix {
			f.Fix = fmt.Sprintf("configure the build for the prefix %s, or %s", text.ShellWord(j.Prefix), relative)
		}
	}
	j.findings = append(j.findings, f)
}
