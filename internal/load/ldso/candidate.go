package ldso

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
)

// An outcome is what the loader makes of one candidate file.
type outcome int

const (
	accepted outcome = iota
	absent
	skipped
	unreachable // opening it failed in a way that ends the present list
	fatal
)

// try opens a candidate, and records the outcome in s.
func (p *Process) try(s *Search, file string) outcome {
	object, result, reason := p.judge(file)
	if p.Libc == Musl && result == unreachable {
		result = fatal
	}
	switch result {
	case accepted:
		s.Path, s.object = file, object
	case skipped, unreachable:
		s.Skipped = append(s.Skipped, Rejection{file, reason})
	case fatal:
		s.Fatal = &Rejection{file, reason}
	case absent:
	}
	return result
}

func (p *Process) judge(file string) (*Object, outcome, string) {
	entry, err := p.System.Root.Resolve(file)
	switch {
	case errors.Is(err, fs.ErrNotExist),
		errors.Is(err, syscall.ENOTDIR) && (p.Libc == Musl || p.AtLeast("2.39")),
		errors.Is(err, syscall.ENAMETOOLONG) && p.Libc == Musl:
		return nil, absent, ""
	case errors.Is(err, fs.ErrPermission):
		return nil, skipped, "not readable"
	case err != nil:
		return nil, unreachable, err.Error()
	case entry.Info.IsDir():
		return nil, fatal, "it is a directory"
	}
	object, err := p.System.Object(entry)
	if errors.Is(err, fs.ErrPermission) {
		return nil, skipped, "not readable"
	}
	if err != nil {
		return nil, p.judgeUnreadable(entry), explainUnreadable(entry, err)
	}
	if result, reason := p.judgeHeader(&object.Header); result != accepted {
		return nil, result, reason
	}
	if p.Libc == Glibc && p.System.Kernel != "" && !p.AtLeast("2.36") && rules.CompareNumbers(object.MinKernel, p.System.Kernel) > 0 {
		return nil, skipped, "it needs Linux " + object.MinKernel
	}
	if reason := p.unloadable(object); reason != "" {
		return nil, fatal, reason
	}
	return object, accepted, ""
}

// judgeUnreadable handles a damaged file, which is harmless if its header
// already shows it to be for another architecture.
func (p *Process) judgeUnreadable(entry vfs.Entry) outcome {
	file, err := p.System.Root.Open(entry)
	if err != nil {
		return fatal
	}
	defer file.Close()
	if header, err := elffile.ReadHeader(file); err == nil {
		if result, _ := p.judgeHeader(&header); result == skipped {
			return skipped
		}
	}
	return fatal
}

func explainUnreadable(entry vfs.Entry, err error) string {
	switch {
	case entry.Info.Size() == 0:
		return "it is empty"
	case errors.Is(err, elffile.ErrNotELF):
		return "it is not an ELF file, and perhaps a linker script"
	}
	return err.Error()
}

func (p *Process) judgeHeader(h *elffile.Header) (outcome, string) {
	if arch.Of(h) == p.Arch {
		return accepted, ""
	}
	reason := fmt.Sprintf("it is for %s, not %s", arch.Describe(h), p.Arch.Name)
	switch {
	case p.Libc == Musl:
		return fatal, reason // musl takes the first file that opens
	case h.Class != p.Arch.Class:
		return skipped, reason
	case h.Data == p.Arch.Data && arch.IsLinuxABI(h.OSABI):
		return skipped, reason
	case p.isDebian() && h.Machine != p.Arch.Machine:
		return skipped, reason // Debian checks the machine before the byte order
	}
	return fatal, reason
}

// unloadable says why a file of the right architecture is no library, or "".
func (p *Process) unloadable(o *Object) string {
	switch {
	case o.Kind == elffile.Inert:
		return "it is an object, core or debug file"
	case len(o.Dynamic) == 0:
		return "it has no dynamic table"
	case p.Libc == Glibc && (o.Type == elf.ET_EXEC || o.HasFlag1(elf.DF_1_PIE) && p.loadsLike("2.30")):
		return "it is a program, not a library"
	case p.Libc == Glibc && (o.Version > uint32(elf.EV_CURRENT) || o.OSABI == elf.ELFOSABI_NONE && o.ABIVersion != 0):
		return "its header has an unknown ELF or ABI version"
	case !o.FitsPages(p.PageSize()):
		return fmt.Sprintf("its segments are not aligned for pages of %d KiB", p.PageSize()>>10)
	case p.Libc == Glibc && !p.AtLeast("2.35") && !o.fitsAlignment():
		return "a segment's address and offset differ by no multiple of its alignment, which glibc before 2.35 refuses"
	}
	return ""
}

// PageSize is the kernel's page size, or the smallest if that is not known.
func (p *Process) PageSize() uint64 { return max(p.System.PageSize, 4<<10) }
