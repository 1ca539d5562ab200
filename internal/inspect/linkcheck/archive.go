// Package linkcheck finds the symbols that a static library leaves to whoever
// links it. A dependency that was private to the library otherwise shows up
// only as a link error in someone else's build.
package linkcheck

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/binfmt"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
)

// Library is a static archive, or one architecture of a universal one.
type Library struct {
	Name string
	Dir  string // without links
	// Arch is that of its ELF objects. It is nil if they are Mach-O.
	Arch *arch.Arch
	// Opaque lists the members whose symbols cannot be read, such as LTO bytecode.
	Opaque []string

	defined map[string]bool
	users   map[string]string // the first member to need each symbol
	// slice is any one of its Mach-O objects, and options their linker options.
	slice   *machofile.Slice
	options []string
}

// Read collects the symbols that an archive's members define and need, for each
// of its architectures.
func Read(ctx context.Context, name string) ([]*Library, error) {
	libraries, err := read(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, vfs.Cause(err))
	}
	return libraries, nil
}

// UserOf returns a member that needs a symbol.
func (l *Library) UserOf(symbol string) string { return l.users[symbol] }

func read(ctx context.Context, name string) (libraries []*Library, _ error) {
	dir, err := vfs.RealPath(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	file, size, err := openOnHost(dir + "/" + filepath.Base(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	parts := []machofile.Part{{Size: uint64(size)}}
	if format, _ := binfmt.Of(file); format == binfmt.MachO {
		if parts, err = machofile.Parts(file, size); err != nil {
			return nil, err
		}
	}
	for _, part := range parts {
		l := &Library{Name: name, Dir: dir, defined: map[string]bool{}, users: map[string]string{}}
		if err := l.readMembers(ctx, part.Reader(file)); err != nil {
			return nil, err
		}
		if l.Arch != nil || l.slice != nil {
			libraries = append(libraries, l)
		}
	}
	if len(libraries) == 0 {
		return nil, errors.New("it holds no object with machine code for a supported architecture, so there is nothing to check")
	}
	return libraries, nil
}

func openOnHost(name string) (file vfs.File, size int64, _ error) {
	host := vfs.NewRoot(vfs.Host)
	entry, err := host.Resolve(name)
	if err != nil {
		return nil, 0, err
	}
	file, err = host.Open(entry)
	return file, entry.Info.Size(), err
}

func (l *Library) readMembers(ctx context.Context, r *io.SectionReader) error {
	members, err := archive.ReadAr(r, r.Size())
	if err != nil {
		return err
	}
	seen := map[archive.Member]bool{}
	for _, member := range members {
		if seen[member] {
			continue // a thin archive can name one file any number of times
		}
		seen[member] = true
		if err := errors.Join(context.Cause(ctx), l.readMember(r, member)); err != nil {
			return fmt.Errorf("member %s: %w", member.Name, err)
		}
	}
	if len(l.Opaque) == 0 && l.slice == nil {
		return nil
	}
	// The index also lists what the opaque members define.
	index, err := archive.ArIndex(r, r.Size())
	for _, symbol := range index {
		l.defined[symbol] = true
	}
	return err
}

// undefined returns the symbols that the members need, and none of them defines.
func (l *Library) undefined() map[string]bool {
	symbols := map[string]bool{}
	for name := range l.users {
		if !l.defined[name] {
			symbols[name] = true
		}
	}
	return symbols
}

func (l *Library) readMember(file io.ReaderAt, member archive.Member) error {
	if member.External {
		name := member.Name
		if !filepath.IsAbs(name) {
			name = l.Dir + "/" + name
		}
		external, size, err := openOnHost(name)
		if err != nil {
			return err
		}
		defer external.Close()
		file = external
		// The size in the archive is that of when it was made.
		if member.Offset == 0 || member.Size > size {
			member.Size = size
		}
	}
	return l.readObject(io.NewSectionReader(file, member.Offset, member.Size), member.Name)
}

func (l *Library) readObject(r *io.SectionReader, member string) error {
	if format, _ := binfmt.Of(r); format == binfmt.MachO && l.Arch == nil {
		return l.readMachO(r, member)
	}
	header, err := elffile.ReadHeader(r)
	if errors.Is(err, elffile.ErrNotELF) || err == nil && arch.Of(&header) == nil || l.slice != nil {
		l.Opaque = append(l.Opaque, member)
		return nil
	}
	if err != nil {
		return err
	}
	if l.Arch != nil && l.Arch != arch.Of(&header) {
		return fmt.Errorf("it is for %s, and earlier members are for %s", arch.Describe(&header), l.Arch.Name)
	}
	l.Arch = arch.Of(&header)
	symbols, err := readGlobals(r, &elffile.File{Header: header, Size: uint64(r.Size())})
	for _, symbol := range symbols {
		name, version, _ := strings.Cut(symbol.name, "@")
		switch {
		case name == "__gnu_lto_slim":
			l.Opaque = append(l.Opaque, member)
		case symbol.Shndx != elf.SHN_UNDEF:
			// name@@V defines the plain name too, and name@V does not.
			l.defined[name] = l.defined[name] || version == "" || version[0] == '@'
		case elf.ST_BIND(symbol.Info) != elf.STB_WEAK && l.users[name] == "":
			l.users[name] = member
		}
	}
	return err
}
