package rewrite

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/prefixtext"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// maxRewrittenSize is far above any real .pc, .la or CMake package file. A
// larger one is only searched.
const maxRewrittenSize = 16 << 20

// Prefixes rewrites the files of installed trees whose format can name a path
// relative to the file, and reports the paths of the build that remain.
func Prefixes(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	var prefixes []string
	for _, root := range build.Installed {
		old, err := rewriteInstalled(ctx, bundle, root, build.Staged[root.Dir])
		if err != nil {
			return err
		}
		prefixes = lists.AppendNew(prefixes, old...)
	}
	return reportEmbeddedPaths(ctx, build, bundle, prefixes)
}

// rewriteInstalled returns the prefixes by which a tree's files may know it.
// stagedFor is the prefix that its install step was run for, if one was run.
func rewriteInstalled(ctx context.Context, bundle *plan.Bundle, root source.InstalledTree, stagedFor string) ([]string, error) {
	tree, request := bundle.Tree, bundle.Request
	texts, names, err := readRewritable(ctx, tree, root)
	if err != nil {
		return nil, err
	}
	move := &prefixtext.Move{
		Prefixes:   []string{root.Dir, root.Prefix, stagedFor},
		Has:        func(name string) bool { return tree.Real(name) != "" },
		PrivateDir: request.PrivateDir(),
		// Only below /usr does the loader find a new library without ldconfig.
		RPath: request.Installing && request.Prefix != "/usr" && request.Prefix != "/",
	}
	for _, name := range names {
		if path.Ext(name) == ".pc" && root.Prefix == "" && stagedFor == "" {
			move.Prefixes = lists.AppendNew(move.Prefixes, prefixtext.PkgConfigPrefix(texts[name]))
		}
	}
	move.Prefixes = slices.DeleteFunc(move.Prefixes, func(prefix string) bool { return prefix == "" || prefix == "/" })
	if move.Moved, err = followPrivateLibraries(bundle, root); err != nil {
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
			bundle.Explain(tree.File(name).Source, plan.ChangedContent, "its paths into the tree are made relative")
		}
	}
	dropLibtoolArchives(bundle, archives)
	return move.Prefixes, nil
}

// followPrivateLibraries maps the old names of libraries that have moved to the
// new. Static archives of the same names move too, or -l would quietly pick those.
func followPrivateLibraries(bundle *plan.Bundle, root source.InstalledTree) (map[string]string, error) {
	tree, moved := bundle.Tree, map[string]string{}
	for _, b := range bundle.Binaries {
		old, inside := vfs.Within(root.Dir, b.Source)
		if !inside || !b.Kept || old == b.Path || tree.Real(old) != "" {
			continue
		}
		for _, name := range append([]string{path.Base(old)}, b.Aliases...) {
			moved[path.Join(path.Dir(old), name)] = path.Join(path.Dir(b.Path), name)
			static := strings.TrimSuffix(name, path.Ext(name)) + ".a"
			from, to := path.Join(path.Dir(old), static), path.Join(path.Dir(b.Path), static)
			if node := tree.Get(from); node != nil && node.Content != nil {
				if err := tree.Add(to, node, tree.File(from).Source); err != nil {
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

func readRewritable(ctx context.Context, tree *plan.Tree, root source.InstalledTree) (texts map[string]string, names []string, _ error) {
	texts = map[string]string{}
	for name, node := range tree.All() {
		// A recipe's .la files are there to be opened.
		isKnownFormat := slices.Contains([]string{".pc", ".la", ".cmake"}, path.Ext(name)) && (path.Ext(name) != ".la" || tree.File(name).Recipe == "")
		if !isKnownFormat || node.Content == nil || node.Size() > maxRewrittenSize || !vfs.Contains(root.Dir, tree.File(name).Source) {
			continue
		}
		var data bytes.Buffer
		if err := node.Content.CopyTo(ctx, &data); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", tree.File(name).Source, vfs.Cause(err))
		}
		texts[name] = data.String()
		names = append(names, name)
	}
	return texts, names, nil
}

func dropLibtoolArchives(bundle *plan.Bundle, names []string) {
	tree := bundle.Tree
	for name, node := range tree.All() {
		if node.IsLink() && path.Ext(name) == ".la" && slices.Contains(names, tree.Real(name)) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		bundle.Explain(tree.File(name).Source, plan.LeftOut, "libtool's .la files hold absolute paths")
		tree.Remove(name)
	}
	bundle.SayOfFiles(verify.Note, code.LeftOut, names, "left out: libtool's .la files hold absolute paths, and linking does not need them", "")
}
