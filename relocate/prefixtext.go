package relocate

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/prefixtext"
	"github.com/bundle/bundle/verify"
)

// maxRewrittenSize is far above any real .pc, .la or CMake package file. A
// larger one is only searched.
const maxRewrittenSize = 16 << 20

// freeFromPrefix rewrites the files of installed trees whose format can name a
// path relative to the file, and reports the paths that remain.
func freeFromPrefix(ctx context.Context, j *job, tree *layout, inputs *collection, c *closure) error {
	var prefixes []string
	for _, root := range inputs.keptRoots {
		old, err := j.rewriteRoot(ctx, tree, root, c)
		if err != nil {
			return err
		}
		prefixes = appendNew(prefixes, old...)
	}
	return j.reportEmbeddedPaths(ctx, tree, c, prefixes, inputs.buildDirs())
}

// rewriteRoot returns the prefixes by which a tree's files may know it.
func (j *job) rewriteRoot(ctx context.Context, tree *layout, root keptRoot, c *closure) ([]string, error) {
	texts, names, err := readRewritable(ctx, tree, root)
	if err != nil {
		return nil, err
	}
	move := &prefixtext.Move{
		Prefixes:   []string{root.dir, root.prefix, j.staged.prefixes[root.dir]},
		Has:        func(name string) bool { return tree.real(name) != "" },
		PrivateDir: j.privateDir(),
		// Only below /usr does the loader find a new library without ldconfig.
		RPath: j.installing && j.Prefix != "/usr" && j.Prefix != "/",
	}
	for _, name := range names {
		if path.Ext(name) == ".pc" && root.prefix+j.staged.prefixes[root.dir] == "" {
			move.Prefixes = appendNew(move.Prefixes, prefixtext.PkgConfigPrefix(texts[name]))
		}
	}
	move.Prefixes = slices.DeleteFunc(move.Prefixes, func(prefix string) bool { return prefix == "" || prefix == "/" })
	if move.Moved, err = followPrivateLibraries(tree, root, c); err != nil {
		return nil, err
	}
	var archives []string
	for _, name := range names {
		rewritten := texts[name]
		switch path.Ext(name) {
		case ".pc":
			rewritten = move.PkgConfig(name, rewritten)
		case ".cmake":
			rewritten = move.CMake(name, rewritten)
		case ".la":
			if strings.Contains(rewritten, "libtool library file") {
				archives = append(archives, name)
			}
		}
		if rewritten != texts[name] {
			tree.Get(name).Content = vfs.Bytes([]byte(rewritten))
		}
	}
	j.dropLibtoolArchives(tree, archives)
	return move.Prefixes, nil
}

// followPrivateLibraries maps the old names of libraries that have moved to the
// new. Their static twins move too, or -l would quietly pick those.
func followPrivateLibraries(tree *layout, root keptRoot, c *closure) (map[string]string, error) {
	moved := map[string]string{}
	for _, b := range c.binaries {
		old, inside := vfs.Within(root.dir, b.source.Path)
		if !inside || !b.kept || old == b.dest || tree.real(old) != "" {
			continue
		}
		for _, name := range append([]string{path.Base(old)}, b.aliases...) {
			moved[path.Join(path.Dir(old), name)] = path.Join(path.Dir(b.dest), name)
			static := strings.TrimSuffix(name, path.Ext(name)) + ".a"
			from, to := path.Join(path.Dir(old), static), path.Join(path.Dir(b.dest), static)
			if node := tree.Get(from); node != nil && node.Content != nil {
				if err := tree.put(to, node, tree.sources[from]); err != nil {
					return nil, err
				}
				tree.Remove(from)
				moved[from] = to
			}
		}
	}
	for name, node := range tree.All() {
		if to := moved[path.Join(path.Dir(name), node.Link)]; node.IsLink() && to != "" {
			node.Link = vfs.Relative(path.Dir(name), to)
		}
	}
	return moved, nil
}

func readRewritable(ctx context.Context, tree *layout, root keptRoot) (texts map[string]string, names []string, _ error) {
	texts = map[string]string{}
	for name, node := range tree.All() {
		if node.Content == nil || node.Size() > maxRewrittenSize || !slices.Contains([]string{".pc", ".la", ".cmake"}, path.Ext(name)) ||
			!vfs.Contains(root.dir, tree.sources[name]) {
			continue
		}
		var data bytes.Buffer
		if err := node.Content.CopyTo(ctx, &data); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", tree.sources[name], vfs.Cause(err))
		}
		texts[name], names = data.String(), append(names, name)
	}
	return texts, names, nil
}

func (j *job) dropLibtoolArchives(tree *layout, names []string) {
	if len(names) == 0 {
		return
	}
	for name, node := range tree.All() {
		if node.IsLink() && path.Ext(name) == ".la" && slices.Contains(names, tree.real(name)) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		tree.Remove(name)
	}
	j.sayOfFiles(verify.Note, code.LeftOut, names, "left out: libtool's .la files hold absolute paths, and linking does not need them", "")
}
