package target

import (
	"context"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
)

// Bare returns a target that has no name, no files and no particular processor.
// A tree that loads there depends on nothing but what is mounted with it.
func Bare() *Target {
	open := func(context.Context, *arch.Arch) (*View, error) { return &View{FS: vfs.NewTree(), Basis: Files}, nil }
	return &Target{open: open, views: map[*arch.Arch]*View{}, bare: true}
}

// IsBare reports whether the target came from [Bare].
func (t *Target) IsBare() bool { return t.bare }
