package archive

// No Go library reads thin archives, long names and the symbol index.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	arMagic      = "!<arch>\n"
	thinArMagic  = "!<thin>\n"
	arHeaderSize = 60

	gnuIndex, gnuIndex64 = "/", "/SYM64/"
	bsdIndex, bsdIndex64 = "__.SYMDEF", "__.SYMDEF_64" // either may be followed by " SORTED"
	gnuNames             = "//"
	bsdLongName          = "#1/"
)

var errArIndex = errors.New("the symbol index is damaged")

// Member is a file of an ar archive.
type Member struct {
	Name         string
	Offset, Size int64
	// External marks a member of a thin archive. Name is then a path, absolute or
	// relative to the archive's directory, and Offset counts in that file.
	External bool
}

// IsAr reports whether a file's first eight bytes are those of an ar archive.
func IsAr(head []byte) bool {
	return bytes.HasPrefix(head, []byte(arMagic)) || bytes.HasPrefix(head, []byte(thinArMagic))
}

// ReadAr lists a GNU, BSD or thin archive, without its index and name table.
func ReadAr(r io.ReaderAt, size int64) ([]Member, error) {
	ar, err := openAr(r, size)
	if err != nil {
		return nil, err
	}
	var members []Member
	for ar.offset < size {
		member, err := ar.next()
		if err != nil {
			return nil, err
		}
		if member.Name != gnuNames && indexWordSize(member.Name) == 0 {
			members = append(members, member)
		}
	}
	return members, nil
}

// ArIndex returns the names in an archive's symbol index, or none if it has no
// index. It reads no other member.
func ArIndex(r io.ReaderAt, size int64) ([]string, error) {
	ar, err := openAr(r, size)
	if err != nil || ar.offset == size {
		return nil, err
	}
	first, err := ar.next()
	word := indexWordSize(first.Name)
	if err != nil || word == 0 {
		return nil, err
	}
	table, err := ar.table(first, "the size of the symbol index")
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(first.Name, bsdIndex) {
		return gnuSymbols(table, word)
	}
	names, err := bsdSymbols(table, word, binary.LittleEndian)
	if errors.Is(err, errArIndex) { // the order is the target's, and is not recorded
		return bsdSymbols(table, word, binary.BigEndian)
	}
	return names, err
}

// indexWordSize is zero unless the name is an index's.
func indexWordSize(name string) int {
	switch strings.TrimSuffix(name, " SORTED") {
	case gnuIndex, bsdIndex:
		return 4
	case gnuIndex64, bsdIndex64:
		return 8
	}
	return 0
}

type arReader struct {
	r            io.ReaderAt
	offset, size int64
	thin         bool
	names        string
	budget       budget
}

func openAr(r io.ReaderAt, size int64) (*arReader, error) {
	head, err := readAt(r, 0, max(min(size, int64(len(arMagic))), 0))
	if err != nil {
		return nil, err
	}
	if !IsAr(head) {
		return nil, errors.New("not an ar archive")
	}
	return &arReader{r: io.NewSectionReader(r, 0, size), offset: int64(len(head)), size: size, thin: string(head) == thinArMagic}, nil
}

func (a *arReader) next() (Member, error) {
	start := a.offset
	member, err := a.readHeader()
	if err == nil {
		err = errors.Join(a.budget.addEntries(1), a.budget.addName(member.Name))
	}
	if err != nil {
		return Member{}, fmt.Errorf("the member at byte %d: %w", start, err)
	}
	return member, nil
}

func (a *arReader) readHeader() (Member, error) {
	header, err := readAt(a.r, a.offset, arHeaderSize)
	if err != nil {
		return Member{}, err
	}
	size, ok := decimal(string(header[48:58]))
	if !ok || string(header[58:]) != "`\n" {
		return Member{}, errors.New("its header is damaged")
	}
	a.offset += arHeaderSize
	member := Member{Name: strings.TrimRight(string(header[:16]), " "), Offset: a.offset, Size: size}
	isTable := member.Name == gnuNames || member.Name == gnuIndex || member.Name == gnuIndex64
	switch {
	case a.thin && !isTable:
		member.External, member.Offset = true, 0
	case size > a.size-a.offset:
		return Member{}, errTruncated
	default:
		a.offset += size + size%2
	}
	switch {
	case member.Name == gnuNames:
		var names []byte
		names, err = a.table(member, "the size of the name table")
		a.names = string(names)
	case isTable:
	case strings.HasPrefix(member.Name, "/"):
		err = a.readGNUName(&member)
	case strings.HasPrefix(member.Name, bsdLongName) && member.Name != bsdLongName && !a.thin:
		err = a.readBSDName(&member)
	default:
		member.Name = strings.TrimSuffix(member.Name, "/")
	}
	return member, err
}

func decimal(text string) (int64, bool) {
	value, err := strconv.ParseUint(strings.TrimSpace(text), 10, 62)
	return int64(value), err == nil
}

func (a *arReader) table(member Member, what string) ([]byte, error) {
	if member.Size > maxTableSize {
		return nil, overLimit(what, maxTableSize)
	}
	return readAt(a.r, member.Offset, member.Size)
}

// readGNUName reads a name given as /OFFSET. A thin archive has /OFFSET:HEADER
// for a member of another archive, and GNU ar may leave a slash after either.
func (a *arReader) readGNUName(member *Member) error {
	reference, nested, isNested := strings.Cut(strings.Trim(member.Name, "/"), ":")
	start, ok := decimal(reference)
	if ok && isNested {
		header, valid := decimal(nested)
		member.Offset, ok = header+arHeaderSize, valid && member.External
	}
	if !ok || start >= int64(len(a.names)) {
		return errors.New("its name is not in the name table")
	}
	name, _, _ := strings.Cut(a.names[start:], "\n")
	member.Name = strings.Clone(strings.TrimSuffix(name, "/"))
	return nil
}

// readBSDName reads a name given as #1/LENGTH, which precedes the data.
func (a *arReader) readBSDName(member *Member) error {
	length, ok := decimal(member.Name[len(bsdLongName):])
	switch {
	case !ok || length > member.Size:
		return errors.New("the length of its name is damaged")
	case length > maxNameLength:
		return overLimit("the length of a name", maxNameLength)
	}
	name, err := readAt(a.r, member.Offset, length)
	*member = Member{Name: string(bytes.TrimRight(name, "\x00")), Offset: member.Offset + length, Size: member.Size - length}
	return err
}
