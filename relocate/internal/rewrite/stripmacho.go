package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/objcopy"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/machopatch"
	"github.com/bundle/bundle/relocate/internal/source"
)

// stripMachO also returns a .dSYM directory if the debug information is to be kept.
func stripMachO(ctx context.Context, build *source.Build, b *plan.Binary, splitDebug bool) (s stripped, err error) {
	switch {
	case slices.ContainsFunc(b.MachO.Slices, func(s *machofile.Slice) bool { return s.HasDWARF }):
		return stripped{refusal: "its debug information is a segment of its own, as Go's linker writes it; link with -ldflags=-w"}, nil
	case !b.IsDynamic():
		return stripped{refusal: "a static Mach-O program cannot be signed again"}, nil
	case !slices.ContainsFunc(b.MachO.Slices, (*machofile.Slice).HasLocalSymbols):
		return s, nil
	case slices.ContainsFunc(b.MachO.Slices, func(s *machofile.Slice) bool { return s.LinkEdit.End() < s.Size }):
		return stripped{refusal: "that would cut off the data appended to the binary"}, nil
	}
	scratch, err := build.Scratch.Dir()
	if err != nil {
		return s, err
	}
	dir, err := os.MkdirTemp(scratch, "strip")
	if err != nil {
		return s, err
	}
	out := path.Join(dir, path.Base(b.Source))
	if err := objcopy.StripMachO(ctx, b.Source, out); err != nil {
		return s, err
	}
	if s.content, err = signLike(out, b); err != nil || !splitDebug {
		return s, err
	}
	s.dsym = matchingDSYM(build, b)
	if s.dsym == "" {
		s.dsym = out + ".dSYM"
		s.dsymWarning, err = objcopy.ExtractDSYM(ctx, b.Source, s.dsym)
	}
	return s, err
}

// signLike returns a stripped file with the identifier and entitlements of its
// original, which strip tools drop.
func signLike(file string, b *plan.Binary) (*vfs.Content, error) {
	root := vfs.NewRoot(vfs.Host)
	entry, err := root.Resolve(file)
	if err != nil {
		return nil, errors.New("the strip tool wrote no file")
	}
	after, err := dyld.ReadObject(root, entry)
	if err != nil || !slices.EqualFunc(after.Images, b.MachO.Images, bindsAlike) {
		return nil, errors.New("the strip tool does not fit this file, as what it wrote has other symbols; name another in STRIP")
	}
	var parsed [2]*machopatch.File
	for i, e := range []vfs.Entry{b.Entry, entry} {
		opened, err := root.Open(e)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		if parsed[i], err = machopatch.NewFile(opened, e.Info.Size()); err != nil {
			return nil, err
		}
	}
	patch, err := parsed[1].Sign(machopatch.SignOptions{Like: parsed[0]})
	if err != nil {
		return nil, err
	}
	return vfs.HostContent(entry).Edited(patch.Size(), func(r io.ReaderAt) io.ReaderAt { return patch.Apply(r) }), nil
}

func bindsAlike(a, b *dyld.Image) bool {
	return a.Arch == b.Arch && slices.Equal(a.Imports, b.Imports) && maps.Equal(maps.Collect(a.Exports()), maps.Collect(b.Exports()))
}

// matchingDSYM returns the debug information that the build has gathered for a
// binary, or "". The object files may be gone by now.
func matchingDSYM(build *source.Build, b *plan.Binary) string {
	for owner := b.Source; owner != "/"; owner = path.Dir(owner) {
		entry, err := build.Root.Resolve(owner + ".dSYM/Contents/Resources/DWARF/" + path.Base(b.Source))
		if err == nil && holdsUUIDs(build, entry, b) {
			return build.Root.Real(owner + ".dSYM")
		}
	}
	return ""
}

func holdsUUIDs(build *source.Build, entry vfs.Entry, b *plan.Binary) bool {
	file, err := build.Root.Open(entry)
	if err != nil {
		return false
	}
	defer file.Close()
	parsed, err := machofile.Read(file, entry.Info.Size())
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(b.MachO.Slices, func(s *machofile.Slice) bool {
		i := slices.IndexFunc(s.Commands, func(c machofile.Command) bool { return c.Type == types.LC_UUID })
		debug := parsed.Slice(s.Arch)
		if i < 0 || debug == nil {
			return true
		}
		const headSize = 4 << 10 // dsymutil puts the UUID among the first commands
		head, _ := io.ReadAll(io.LimitReader(debug.Reader(file), headSize))
		return !bytes.Contains(head, s.Commands[i].Raw)
	})
}

// keepDSYM stores a binary's debug information under its own path, where lldb looks.
func keepDSYM(bundle *plan.Bundle, b *plan.Binary, s stripped) error {
	if s.dsymWarning != "" {
		bundle.Warn(code.KeptFile, "the debug information of "+b.Path+" may hold only its symbols: "+s.dsymWarning, "build with -g, and keep the object files")
	}
	bundle.Debug = cmp.Or(bundle.Debug, vfs.NewTree())
	return filepath.WalkDir(s.dsym, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		node, _, err := source.ReadNode(file, entry)
		if err != nil {
			return err
		}
		return bundle.Debug.Put(path.Join(b.Path+".dSYM", vfs.Relative(s.dsym, file)), &vfs.Node{Mode: 0o644, Content: node.Content})
	})
}
