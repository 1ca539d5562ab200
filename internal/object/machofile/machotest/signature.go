package machotest

// This file is a second opinion on signatures. It uses the standard library
// alone, and must share no code with the product or with go-macho.

import (
	"bytes"
	"crypto/sha256"
	"debug/macho"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// The slots of a signature that tests look at.
const (
	InfoPlist       = 1
	Requirements    = 2
	Resources       = 3
	Entitlements    = 5
	EntitlementsDER = 7
	Constraints     = 8
	CMS             = 0x10000
)

// The flags of a signature that tests look at.
const AdHoc, Hardened, LinkerSigned = 0x2, 0x10000, 0x20000

const (
	signatureCommand = 0x1d
	containerMagic   = 0xfade0cc0
	directoryMagic   = 0xfade0c02
)

var (
	big, little = binary.BigEndian, binary.LittleEndian
	blobMagics  = map[uint32]uint32{
		Requirements: 0xfade0c01, Entitlements: 0xfade7171, EntitlementsDER: 0xfade7172, Constraints: 0xfade8181, CMS: 0xfade0b01,
	}
)

// Signature is what a signature says, apart from its page hashes.
type Signature struct {
	Identifier, Team string
	Flags, Runtime   uint32
	ExecFlags        uint64
	Blobs            map[uint32]string // by slot, without their headers
	FileHashes       map[uint32]string // of InfoPlist and Resources
}

// signaturePlace returns the offsets of two load commands of a thin 64-bit file.
func signaturePlace(f *macho.File) (pointer, linkEdit int) {
	offset := 32
	for _, load := range f.Loads {
		if segment, ok := load.(*macho.Segment); ok && segment.Name == "__LINKEDIT" {
			linkEdit = offset
		} else if little.Uint32(load.Raw()) == signatureCommand {
			pointer = offset
		}
		offset += len(load.Raw())
	}
	return pointer, linkEdit
}

// CheckSignature checks the layout, special slots and page hashes of a thin
// 64-bit file's signature.
func CheckSignature(data []byte) (Signature, error) {
	s := Signature{Blobs: map[uint32]string{}, FileHashes: map[uint32]string{}}
	f, err := macho.NewFile(bytes.NewReader(data))
	if err != nil {
		return s, err
	}
	pointer, _ := signaturePlace(f)
	if pointer == 0 {
		return s, errors.New("not signed")
	}
	start, size := int(little.Uint32(data[pointer+8:])), int(little.Uint32(data[pointer+12:]))
	if end := f.Segment("__LINKEDIT"); start%16 != 0 || start+size != len(data) || int(end.Offset+end.Filesz) != len(data) || end.Memsz < end.Filesz {
		return s, errors.New("the signature does not end __LINKEDIT and the file")
	}
	blobs, err := split(data[start:])
	if err != nil {
		return s, err
	}

	d := blobs[0]
	word := func(offset int) int { return int(big.Uint32(d[offset:])) }
	text := func(offset int) string { return string(d[offset : offset+bytes.IndexByte(d[offset:], 0)]) }
	version, hashes, special, pages := word(8), word(16), word(24), word(28)
	if word(0) != directoryMagic || version < 0x20400 || word(32) != start || d[36] != 32 || d[37] != 2 || d[39] != 12 || pages != (start+4095)/4096 {
		return s, errors.New("the directory does not cover the file with SHA-256")
	}
	s.Identifier, s.Flags, s.ExecFlags = text(word(20)), uint32(word(12)), big.Uint64(d[80:])
	if word(48) != 0 {
		s.Team = text(word(48))
	}
	if version >= 0x20500 {
		s.Runtime = uint32(word(88))
	}
	if s.ExecFlags&1 == 1 != (f.Type == macho.TypeExec) || big.Uint64(d[64:]) != f.Segment("__TEXT").Offset {
		return s, errors.New("the executable segment is misdescribed")
	}
	stored := func(index int) [32]byte { return [32]byte(d[hashes+32*index:]) }
	for page := range pages {
		if sha256.Sum256(data[page*4096:min(start, (page+1)*4096)]) != stored(page) {
			return s, fmt.Errorf("page %d does not match", page)
		}
	}
	for slot := uint32(1); slot <= 11; slot++ {
		var got, want [32]byte
		if int(slot) <= special {
			got = stored(-int(slot))
		}
		if blobs[slot] != nil {
			want = sha256.Sum256(blobs[slot])
		}
		if got != want && (slot == InfoPlist || slot == Resources) {
			s.FileHashes[slot] = string(got[:])
		} else if got != want {
			return s, fmt.Errorf("special slot %d does not match", slot)
		}
	}
	for slot, blob := range blobs {
		if slot != 0 {
			s.Blobs[slot] = string(blob[8:])
		}
	}
	return s, nil
}

func split(container []byte) (map[uint32][]byte, error) {
	blobs, end := map[uint32][]byte{}, uint32(0)
	for i := range big.Uint32(container[8:]) {
		slot, offset := big.Uint32(container[12+8*i:]), big.Uint32(container[16+8*i:])
		end = offset + big.Uint32(container[offset+4:])
		blobs[slot] = container[offset:end]
		if slot != 0 && big.Uint32(blobs[slot]) != blobMagics[slot] {
			return nil, fmt.Errorf("blob %d has the wrong magic number", slot)
		}
	}
	if big.Uint32(container) != containerMagic || big.Uint32(container[4:]) != end {
		return nil, errors.New("the container's magic number or length is wrong")
	}
	return blobs, nil
}

// Resign replaces the signature of a thin 64-bit file of the workspace with one
// that no linker would make.
func (w *Workspace) Resign(name string, s Signature) {
	data := w.Read(name)
	f, err := macho.NewFile(bytes.NewReader(data))
	if err != nil {
		panic(err)
	}
	pointer, linkEdit := signaturePlace(f)
	code := data[:little.Uint32(data[pointer+8:])]
	size := len(s.encode(code))
	little.PutUint32(code[pointer+12:], uint32(size))
	segmentSize := uint64(len(code)+size) - f.Segment("__LINKEDIT").Offset
	little.PutUint64(code[linkEdit+32:], segmentSize)
	little.PutUint64(code[linkEdit+48:], segmentSize)
	w.Write(name, string(code)+string(s.encode(code)))
}

// Detached returns the code directory that signs a file which is not Mach-O.
func (s Signature) Detached(signed []byte) []byte {
	blobs, err := split(s.encode(signed))
	if err != nil {
		panic(err)
	}
	return blobs[0]
}

func words(values ...int) (data []byte) {
	for _, value := range values {
		data = big.AppendUint32(data, uint32(value))
	}
	return data
}

func wrap(magic uint32, content []byte) []byte {
	return append(words(int(magic), 8+len(content)), content...)
}

func (s Signature) encode(code []byte) []byte {
	const headerSize, special = 96, 11
	blobs := map[uint32][]byte{}
	for slot, content := range s.Blobs {
		blobs[slot] = wrap(blobMagics[slot], []byte(content))
	}
	names := s.Identifier + "\x00" + s.Team + "\x00"
	d := words(0x20500, int(s.Flags), headerSize+len(names)+32*special, headerSize, special, (len(code)+4095)/4096, len(code),
		32<<24|2<<16|12, 0, 0, headerSize+len(s.Identifier)+1, 0, 0, 0, 0, 0, 0, 0, 0, int(s.ExecFlags), int(s.Runtime), 0)
	d = append(d, names...)
	for slot := uint32(special); slot > 0; slot-- {
		var sum [32]byte
		if copy(sum[:], s.FileHashes[slot]); blobs[slot] != nil {
			sum = sha256.Sum256(blobs[slot])
		}
		d = append(d, sum[:]...)
	}
	for page := range slices.Chunk(code, 4096) {
		sum := sha256.Sum256(page)
		d = append(d, sum[:]...)
	}
	blobs[0] = wrap(directoryMagic, d)

	index, body := words(len(blobs)), []byte{}
	for _, slot := range slices.Sorted(maps.Keys(blobs)) {
		index = append(index, words(int(slot), 12+8*len(blobs)+len(body))...)
		body = append(body, blobs[slot]...)
	}
	return wrap(containerMagic, append(index, body...))
}
