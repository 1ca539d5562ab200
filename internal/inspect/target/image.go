package target

import (
	"context"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
)

// OfImage returns an open image as a target. The caller closes the image.
func OfImage(name string, image *archive.Archive) *Target {
	open := func(context.Context, *arch.Arch) (*View, error) { return archiveView(image), nil }
	return &Target{Name: name, open: open, views: map[*arch.Arch]*View{}}
}

// archiveView has the variables that an image sets for its programs.
func archiveView(opened *archive.Archive) *View {
	variable := func(name string) string {
		for _, entry := range slices.Backward(opened.Env) {
			if value, found := strings.CutPrefix(entry, name+"="); found {
				return value
			}
		}
		return ""
	}
	return &View{
		FS: opened.Tree, Basis: Files,
		LibraryPath: ldso.SplitLibraryPath(variable("LD_LIBRARY_PATH")), Preload: ldso.SplitPreload(variable("LD_PRELOAD")),
	}
}
