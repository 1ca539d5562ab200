package cpucode

import "encoding/binary"

// An encoding is the fixed bits of an arm64 instruction.
type encoding struct{ mask, bits uint32 }

func (e encoding) matches(word uint32) bool { return word&e.mask == e.bits }

// One in sixteen of all words is an SVE instruction, so only those that make a
// predicate are looked for: nearly all SVE code needs one. This also passes over
// the CNTD in libgcc's unwinder, which runs only for a frame that used SVE.
var (
	armPTRUE = encoding{0xff3efc10, 0x2518e000}
	armWHILE = encoding{0xff20e400, 0x25200400}
	// armReadFeatures is MRS from ID_AA64PFR0_EL1, which tells whether there is SVE.
	armReadFeatures = encoding{0xffffffe0, 0xd5380400}
	// armReserved and armUnallocated are the top-level groups without instructions.
	armReserved    = encoding{0x9e000000, 0}
	armUnallocated = encoding{0x1a000000, 0x02000000}
)

func sweepARM(t *tally, code []byte, size int, address uint64) (end int) {
	for ; end < size; end += 4 {
		switch word := binary.LittleEndian.Uint32(code[end:]); {
		case word == 0: // padding
		case armReserved.matches(word) || armUnallocated.matches(word):
			t.notCode(address + uint64(end))
		case armPTRUE.matches(word) || armWHILE.matches(word):
			t.add(sve, address+uint64(end))
		case armReadFeatures.matches(word):
			t.asks = true
		}
	}
	return end
}
