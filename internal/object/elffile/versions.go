package elffile

// Symbol versions live in three tables. Verdef lists the versions that a file
// defines and verneed those it wants from each library; both give every
// version a small index. Versym holds one such index per dynamic symbol, with
// bit 15 set for a hidden definition (foo@V as opposed to foo@@V). Indexes 0
// and 1 mean "no version".

import (
	"debug/elf"
	"fmt"
	"io"
)

const (
	versionHidden    = 0x8000
	versionIndexMask = 0x7fff
)

// Offsets of the fields that name a file in the version tables.
const (
	VerneedFileField = 4
	VerdefHashField  = 8
)

// VersionNeed lists the versions wanted from one library.
type VersionNeed struct {
	File     string
	Versions []NeededVersion
	Addr     uint64 // of the record
	FileRef  uint32 // File's offset in the string table
}

// NeededVersion is one version that a library must define.
type NeededVersion struct {
	Name   string
	Weak   bool
	hidden bool
	index  uint16
}

// VersionDef is one version that the file defines. The base version names the
// file itself.
type VersionDef struct {
	Name     string
	Base     bool
	Addr     uint64 // of the record
	NameAddr uint64 // of the field that refers to Name
	NameRef  uint32 // Name's offset in the string table
	index    uint16
}

// Versions holds a file's verneed and verdef tables.
type Versions struct {
	Needs []VersionNeed
	Defs  []VersionDef
	// StringRefs holds the string table offsets of all names but
	// VersionNeed.File and VersionDef.Name.
	StringRefs []uint32
}

// versionReader follows the linked records of the version tables.
type versionReader struct {
	window
	names   nameReader
	records int
}

// ReadVersions parses the version tables.
func (f *File) ReadVersions(r io.ReaderAt) (Versions, error) {
	var v Versions
	vr := versionReader{window: window{f: f, r: r, what: "a version record"}, names: nameReader{f: f}}
	if addr, ok := f.Value(elf.DT_VERNEED); ok {
		if err := vr.readNeeds(&v, addr); err != nil {
			return Versions{}, err
		}
	}
	if addr, ok := f.Value(elf.DT_VERDEF); ok {
		if err := vr.readDefs(&v, addr); err != nil {
			return Versions{}, err
		}
	}
	return v, vr.names.err
}

// follow visits a list of records whose last four bytes give the distance to
// the next one.
func (vr *versionReader) follow(addr, size uint64, visit func(addr uint64, record []byte) error) error {
	for {
		const limit = 4 * versionIndexMask
		if vr.records++; vr.records > limit {
			return fmt.Errorf("more than %d version records", limit)
		}
		record, err := vr.at(addr, size)
		if err != nil {
			return err
		}
		if err := visit(addr, record); err != nil {
			return err
		}
		next := vr.f.u32(record[size-4:])
		if next == 0 {
			return nil
		}
		addr += uint64(next)
	}
}

func (vr *versionReader) readNeeds(v *Versions, first uint64) error {
	f := vr.f
	return vr.follow(first, 16, func(addr uint64, record []byte) error {
		need := VersionNeed{Addr: addr, FileRef: f.u32(record[VerneedFileField:])}
		need.File = vr.names.at(uint64(need.FileRef))
		err := vr.follow(addr+uint64(f.u32(record[8:])), 16, func(_ uint64, aux []byte) error {
			other, nameRef := f.u16(aux[6:]), f.u32(aux[8:])
			v.StringRefs = append(v.StringRefs, nameRef)
			need.Versions = append(need.Versions, NeededVersion{
				Name:   vr.names.at(uint64(nameRef)),
				Weak:   f.u16(aux[4:])&uint16(elf.VER_FLG_WEAK) != 0,
				hidden: other&versionHidden != 0,
				index:  other & versionIndexMask,
			})
			return nil
		})
		v.Needs = append(v.Needs, need)
		return err
	})
}

func (vr *versionReader) readDefs(v *Versions, first uint64) error {
	f := vr.f
	return vr.follow(first, 20, func(addr uint64, record []byte) error {
		def := VersionDef{
			Base:     f.u16(record[2:])&uint16(elf.VER_FLG_BASE) != 0,
			Addr:     addr,
			NameAddr: addr + uint64(f.u32(record[12:])),
			index:    f.u16(record[4:]) & versionIndexMask,
		}
		err := vr.follow(def.NameAddr, 8, func(auxAddr uint64, aux []byte) error {
			if auxAddr == def.NameAddr {
				def.NameRef = f.u32(aux)
				def.Name = vr.names.at(uint64(def.NameRef))
			} else {
				v.StringRefs = append(v.StringRefs, f.u32(aux)) // a parent version
			}
			return nil
		})
		v.Defs = append(v.Defs, def)
		return err
	})
}

// Defines reports whether the file defines a version.
func (v *Versions) Defines(name string) bool {
	for i := range v.Defs {
		if v.Defs[i].Name == name {
			return true
		}
	}
	return false
}

// A versionSlot is what a versym index stands for.
type versionSlot struct {
	name, file string
	hidden     bool
}

func (v *Versions) slots() []versionSlot {
	var slots []versionSlot
	set := func(index uint16, slot versionSlot) {
		if missing := int(index) + 1 - len(slots); missing > 0 {
			slots = append(slots, make([]versionSlot, missing)...)
		}
		slots[index] = slot
	}
	for _, need := range v.Needs {
		for _, version := range need.Versions {
			set(version.index, versionSlot{version.Name, need.File, version.hidden})
		}
	}
	for _, def := range v.Defs {
		if def.Base {
			set(def.index, versionSlot{})
		} else {
			set(def.index, versionSlot{name: def.Name})
		}
	}
	return slots
}
