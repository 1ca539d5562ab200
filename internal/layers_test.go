// Package internal holds only the test of how its folders depend on each other.
package internal

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const modulePrefix = "github.com/bundle/bundle/"

// layers lists the folders from the bottom up. Code imports only from its own
// layer and those below.
var layers = []string{
	"internal/base",
	"internal/object",
	"elfpatch",
	"machopatch",
	"manifest",
	"internal/rules",
	"internal/load",
	"internal/host",
	"internal/inspect",
	"verify",
	"internal/testrun",
	"internal/plan",
	"internal/deliver",
	"relocate",
	"internal/ui",
	"cmd",
}

func layerOf(dir string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return strings.HasPrefix(dir+"/", layer+"/") })
}

func TestImportsPointDown(t *testing.T) {
	checked := 0
	err := fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git") {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || path.Dir(name) == "docs" {
			return nil
		}
		layer := layerOf(path.Dir(name))
		if layer < 0 {
			t.Errorf("%s is in no layer", name)
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), modulePrefix)
			if ours && layerOf(imported) > layer {
				t.Errorf("%s imports %s, which is in a higher layer", name, imported)
			}
		}
		checked++
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
}
