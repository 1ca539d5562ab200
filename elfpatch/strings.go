package elfpatch

// Linkers merge strings that end alike: with the RUNPATH "/opt/lib", a symbol
// named "lib" may point at its last three bytes. So an old string is reusable
// only up to the first byte that something else still refers to, and not at all
// if it is itself the tail of a string in use. What is reusable is cleared, so
// that no build path stays behind.

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/elffile"
)

// A rename is a new string, and the field that is to refer to it.
type rename struct {
	text string
	set  func(ref uint64)
}

// A hole is a run of the string table that nothing refers to any more.
type hole struct{ start, size uint64 }

func (e *editor) placeStrings(renames []rename) error {
	live, err := e.liveRefs()
	if err != nil {
		return err
	}
	tableAddr, _ := e.old.Value(elf.DT_STRTAB)
	table, _, _ := e.old.Locate(tableAddr)
	holes := e.findHoles(live)
	for _, h := range holes {
		e.edits.Write(table+h.start, make([]byte, h.size))
	}
	// Longest first, so that a short name does not take the only large hole.
	slices.SortStableFunc(renames, func(a, b rename) int { return len(b.text) - len(a.text) })
	placed := map[string]uint64{}
	for _, r := range renames {
		if _, ok := placed[r.text]; !ok {
			size := uint64(len(r.text)) + 1
			if i := slices.IndexFunc(holes, func(h hole) bool { return h.size >= size }); i >= 0 {
				placed[r.text] = holes[i].start
				e.edits.Write(table+holes[i].start, []byte(r.text))
				holes[i] = hole{holes[i].start + size, holes[i].size - size}
			} else {
				placed[r.text] = uint64(len(e.old.Strings) + len(e.extraStrings))
				e.extraStrings = append(append(e.extraStrings, r.text...), 0)
			}
		}
		r.set(placed[r.text])
	}
	return nil
}

// findHoles returns what is free of the strings that the old dynamic table
// named. References that are about to be renamed have been zeroed by now.
func (e *editor) findHoles(live []bool) []hole {
	text := e.old.Strings
	var candidates []uint64
	for _, d := range e.old.Dynamic {
		if elffile.IsStringTag(d.Tag) && !live[d.Val] && d.Val != 0 {
			candidates = append(candidates, d.Val)
		}
	}
	slices.Sort(candidates)

	var holes []hole
	examined := uint64(0)
	for _, start := range candidates {
		if start < examined {
			continue
		}
		runStart := strings.LastIndexByte(text[:start], 0) + 1
		examined = start + uint64(strings.IndexByte(text[start:], 0)) + 1
		end := examined
		if i := slices.Index(live[runStart:examined], true); i >= 0 {
			end = uint64(runStart + i)
		}
		if end > start {
			holes = append(holes, hole{start, end - start})
		}
	}
	return holes
}

// liveRefs marks every offset of the string table that stays referred to.
func (e *editor) liveRefs() ([]bool, error) {
	live := make([]bool, len(e.old.Strings))
	mark := func(ref uint64) {
		if ref < uint64(len(live)) {
			live[ref] = true
		}
	}
	for _, d := range e.dynamic {
		if elffile.IsStringTag(d.Tag) {
			mark(d.Val)
		}
	}
	for i := range e.symbols.Count() {
		mark(uint64(e.symbols.At(i).Name))
	}
	for _, need := range e.symbols.Needs {
		mark(uint64(need.FileRef))
	}
	for _, def := range e.symbols.Defs {
		mark(uint64(def.NameRef))
	}
	for _, ref := range e.symbols.StringRefs {
		mark(uint64(ref))
	}
	// The hash table and the relocations need not reach every undefined symbol.
	return live, e.eachSymbol(elf.SHT_DYNSYM, func(_ uint64, sym elffile.Sym) { mark(uint64(sym.Name)) })
}
