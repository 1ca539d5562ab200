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
	"os"
	"path/filepath"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
)

// Library is a static archive.
type Library struct {
	Name string
	Dir  string // without links
	Arch *arch.Arch
	// Opaque lists the members whose symbols cannot be read, such as LTO bytecode.
	Opaque []string

	defined map[string]bool
	users   map[string]string // the first member to need each symbol
}

// Read collects the symbols that an archive's members define and need.
func Read(ctx context.Context, name string) (*Library, error) {
	l := &Library{Name: name, defined: map[string]bool{}, users: map[string]string{}}
	if err := l.read(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", name, vfs.Cause(err))
	}
	return l, nil
}

// UserOf returns a member that needs a symbol.
func (l *Library) UserOf(symbol string) string { return l.users[symbol] }

func (l *Library) read(ctx context.Context) (err error) {
	if l.Dir, err = vfs.RealPath(filepath.Dir(l.Name)); err != nil {
		return err
	}
	file, err := os.Open(l.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	members, err := archive.ReadAr(file, info.Size())
	if err != nil {
		return err
	}
	seen := map[archive.Member]bool{}
	for _, member := range members {
		if seen[member] {
			continue // a thin archive can name one file any number of times
		}
		seen[member] = true
		if err := errors.Join(context.Cause(ctx), l.readMember(file, member)); err != nil {
			return fmt.Errorf("member %s: %w", member.Name, err)
		}
	}
	if l.Arch == nil {
		return errors.New("it holds no object with machine code for a supported architecture, so there is nothing to check")
	}
	if len(l.Opaque) == 0 {
		return nil
	}
	// The index also lists what the opaque members define.
	index, err := archive.ArIndex(file, info.Size())
	for _, symbol := range index {
		l.defined[symbol] = true
	}
	return err
}

func (l *Library) readMember(file io.ReaderAt, member archive.Member) error {
	if member.External {
		name := member.Name
		if !filepath.IsAbs(name) {
			name = l.Dir + "/" + name
		}
		host := vfs.NewRoot(vfs.Host)
		entry, err := host.Resolve(name)
		if err != nil {
			return err
		}
		external, err := host.Open(entry)
		if err != nil {
			return err
		}
		defer external.Close()
		// The size in the archive is that of when it was made.
		if file = external; member.Offset == 0 {
			member.Size = entry.Info.Size()
		}
		member.Size = min(member.Size, entry.Info.Size())
	}
	return l.readObject(io.NewSectionReader(file, member.Offset, member.Size), member.Name)
}

func (l *Library) readObject(r *io.SectionReader, member string) error {
	header, err := elffile.ReadHeader(r)
	if errors.Is(err, elffile.ErrNotELF) || err == nil && arch.Of(&header) == nil {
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
