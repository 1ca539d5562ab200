package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/recipe"
)

// Recipe says what a recipe adds to a bundle.
type Recipe struct {
	Name   string `json:"name"`
	Reason string `json:"reason,omitempty"`
	// Size is that of its files, and LibrarySize of the libraries that came with them.
	Size        int64        `json:"size"`
	LibrarySize int64        `json:"library_size"`
	Parts       []RecipePart `json:"parts,omitempty"`
	// Changes says how the runtime is told, such as by an edit to a shipped file.
	Changes []string `json:"changes,omitempty"`
}

// RecipePart is a directory that a recipe ships, or leaves out.
type RecipePart struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	Path   string `json:"path,omitempty"`
	Size   int64  `json:"size"`
	// LeftOut says why it is not shipped.
	LeftOut string `json:"left_out,omitempty"`
}

// RecipeUse is a recipe that applies, with what the resolver made of its files.
type RecipeUse struct {
	*recipe.Use
	Files []RecipeFile
	// Libraries are those that nothing had needed before its files.
	Libraries []*Binary
	// Untold is set if the runtime could not be told where the files are.
	Untold bool
}

// RecipeFile is a file of a recipe that is shipped.
type RecipeFile struct {
	recipe.File
	Part *recipe.Part
	// Binary is set for a module or a program.
	Binary *Binary
}

// Path returns where the runtime will look for the file.
func (f *RecipeFile) Path() string {
	if f.Part.KeepPosition {
		return f.Binary.Path
	}
	return path.Join(f.Part.Dest, f.Name)
}

// TriggerName returns the name by which recipes know the binary. They call
// libggml.0.dylib libggml.so, and a framework by the path of its library.
func (b *Binary) TriggerName() string {
	if b.IsProgram() {
		return path.Base(b.Source)
	}
	name := cmp.Or(b.Soname(), path.Base(b.Source))
	if b.MachO != nil && !strings.Contains(name, "/") {
		stem, _, _ := strings.Cut(name, ".")
		if match := stemWithVersion().FindStringSubmatch(name); match != nil {
			stem = cmp.Or(match[1], match[2])
		}
		return stem + ".so"
	}
	return name
}

// stemWithVersion matches the dylibs in whose names a dotted number comes before
// the library's own version, as in libglib-2.0.0.dylib.
var stemWithVersion = text.Pattern(`^(libpython3\.\d+t?)\.|^([^.]+-\d+\.\d+)\.\d`)

// RecipeServes reports whether a recipe ships a path of the build host, or leaves
// it out on purpose.
func (d *Draft) RecipeServes(name string) bool {
	return slices.ContainsFunc(d.RecipeUses, func(use *RecipeUse) bool {
		return !use.Untold && slices.ContainsFunc(use.Parts, func(part *recipe.Part) bool {
			// A part that picks files from a directory such as lib does not serve the others.
			return len(part.Only) == 0 && vfs.Contains(part.Dir, name)
		})
	})
}
