package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/embedded"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/prefixtext"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

var (
	documentation = regexp.MustCompile(`^(share/)?(doc|gtk-doc|info|licenses|locale|man)/`)
	// A source file's name is there for messages, and nothing opens it.
	sourceFile = regexp.MustCompile(`\.(c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inc|inl|ipp|tcc|m|mm|s|S|[fF]|[fF]90|go|y|l)$|\.rs`)
)

// reportEmbeddedPaths finds own files that name an old prefix or a build tree.
func reportEmbeddedPaths(ctx context.Context, build *source.Build, bundle *plan.Bundle, prefixes []string) error {
	tree, dirs := bundle.Tree, lists.AppendNew(prefixes, build.Temporary...)
	if len(dirs) == 0 {
		return nil
	}
	search := &prefixtext.Search{Dirs: dirs, Matters: func(dir, inner string) bool {
		if bundle.RecipeServes(path.Join(dir, inner)) || inner != "." && tree.Get(inner) != nil && bundle.Request.PointsAt(inner, inner) {
			return false
		}
		// Everybody's files are in these, so only the tree's own count.
		if dir == "/usr" || dir == "/usr/local" {
			return strings.Contains(inner, "/") && !rules.IsPublicDir(inner) && tree.Get(inner) != nil
		}
		return !sourceFile.MatchString(inner) || tree.Get(inner) != nil
	}}
	binaries := map[string]*plan.Binary{}
	for _, b := range bundle.Binaries {
		binaries[b.Path] = b
	}
	var own []string
	for name, node := range tree.All() {
		if file := tree.File(name); file.Served || file.Recipe != "" {
			continue
		}
		if b := binaries[name]; b != nil && b.Class == manifest.Own || b == nil && node.Content != nil && !documentation.MatchString(name) {
			own = append(own, name)
		}
	}
	found, err := parallel.Map(ctx, own, func(name string) (map[string]string, error) {
		paths, err := searchFile(ctx, search, tree.Get(name).Content, binaries[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", tree.File(name).Source, vfs.Cause(err))
		}
		return paths, nil
	})
	for _, dir := range dirs {
		var files []string
		var example string
		for i, paths := range found {
			if paths[dir] != "" {
				files = append(files, own[i])
				example = cmp.Or(example, paths[dir])
			}
		}
		if len(files) > 0 {
			sayEmbedded(build, bundle, dir, slices.Contains(prefixes, dir), files, example)
		}
	}
	return err
}

// searchFile returns the first path that a file holds below each directory. Of a
// binary it reads only the data: not its code, search path or debug information.
func searchFile(ctx context.Context, search *prefixtext.Search, content *vfs.Content, b *plan.Binary) (paths map[string]string, err error) {
	if b != nil {
		content = vfs.HostContent(b.Entry)
	}
	file, err := content.Open()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	paths = map[string]string{}
	if b == nil {
		return paths, search.Text(ctx, io.NewSectionReader(file, 0, content.Size), paths)
	}
	size := uint64(content.Size)
	budget := size // sections that overlap are no reason to read more
	for _, s := range dataSections(b, file) {
		if s.Size > budget || s.Offset > size-s.Size {
			continue
		}
		budget -= s.Size
		if err := search.Data(ctx, io.NewSectionReader(file, int64(s.Offset), int64(s.Size)), paths); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func dataSections(b *plan.Binary, file io.ReaderAt) []embedded.Span {
	if b.MachO != nil {
		return embedded.MachOData(b.MachO.File)
	}
	return embedded.ELFData(b.ELF.File, file)
}

func sayEmbedded(build *source.Build, bundle *plan.Bundle, dir string, isPrefix bool, files []string, example string) {
	f := verify.Finding{Code: code.EmbeddedPath, Severity: verify.Warning, File: files[0]}
	if len(files) > 1 {
		f.Files = files
	}
	request := bundle.Request
	const relative = "have the file find the path from its own place"
	switch staysThere := request.FixedPrefix && request.Prefix == dir; {
	case build.Staged[dir] != "":
		f.Message = fmt.Sprintf("%s holds a path in the staging directory, which is deleted", files[0])
		f.Fix = "keep DESTDIR out of what the install rules write into files"
	case !isPrefix:
		f.Message, f.Fix = fmt.Sprintf("%s holds %s, in the build directory, and may miss it once that is gone", files[0], example), relative
	case staysThere && !request.Installing:
		return
	case staysThere:
		f.Severity, f.Message = verify.Note, fmt.Sprintf("%s holds %s, and may miss it if the prefix is moved", files[0], example)
	default:
		f.Message = fmt.Sprintf("%s holds %s, in the prefix that it was built for, and may miss it anywhere else", files[0], example)
		f.Fix = fmt.Sprintf("use --prefix %s, or %s", text.ShellWord(path.Clean(dir)), relative)
		if request.FixedPrefix {
			f.Fix = fmt.Sprintf("configure the build for the prefix %s, or %s", text.ShellWord(request.Prefix), relative)
		}
	}
	bundle.Say(f)
}
