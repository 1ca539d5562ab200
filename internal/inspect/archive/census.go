package archive

// A tree takes some 400 bytes for each entry, so one that is built up to the
// limit, only to be refused, takes 400 MB. An archive's entries are therefore
// counted first, in a pass that keeps nothing but hashes.

import (
	"archive/tar"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"io"
	"iter"
	"math"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

const censusThreshold = 50_000

var errEntries = overLimit("the number of entries", maxEntries)

// A census counts entries, with the directories that their names imply.
type census struct {
	budget budget // a copy of what was spent before
	dirs   map[uint64]bool
	seed   maphash.Seed
}

func newCensus(spent budget) *census {
	spent.census = nil
	return &census{budget: spent, dirs: map[uint64]bool{}, seed: maphash.MakeSeed()}
}

func (c *census) add(name string, isDir bool) error {
	if err := c.budget.addName(name); err != nil {
		return err
	}
	name = path.Clean("/" + name)
	c.budget.entries++
	if isDir {
		c.dirs[maphash.String(c.seed, name)] = true
	}
	for dir := path.Dir(name); dir != "/" && !c.dirs[maphash.String(c.seed, dir)]; dir = path.Dir(dir) {
		c.dirs[maphash.String(c.seed, dir)] = true
		c.budget.entries++
	}
	if c.budget.entries > maxEntries {
		return errEntries
	}
	return nil
}

// checkCount refuses an archive by its table of names, each with whether it is a
// directory's. Any other damage is left to the pass that reads, which knows its place.
func (u *unpacker) checkCount(names iter.Seq2[string, bool]) error {
	c := newCensus(*u.budget)
	for name, isDir := range names {
		if err := c.add(name, isDir); errors.Is(err, errEntries) {
			return err
		} else if err != nil {
			break
		}
	}
	return nil
}

// expectTars names the tar streams that are about to be read. A tar has no table
// of names, so counting costs a second pass, which only a large one gets.
func (u *unpacker) expectTars(tars ...*vfs.Content) {
	before := *u.budget
	u.budget.census = func() error {
		c := newCensus(before)
		counter := &unpacker{ctx: u.ctx, budget: &c.budget}
		for _, content := range tars {
			err := counter.withSource(content, func(in source) error { return counter.withStream(in, c.countTar) })
			if errors.Is(err, errEntries) {
				return err
			}
		}
		return nil
	}
}

func (c *census) countTar(s *stream) error {
	entries := tar.NewReader(s)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if header == nil {
			return err
		}
		if err := errors.Join(s.admit(header.Size), c.add(header.Name, header.Typeflag == tar.TypeDir)); err != nil {
			return err
		}
	}
}

// zipNames yields the names in a zip's directory, as far as that is whole.
// archive/zip would load them all first, whatever count the zip declares.
func zipNames(in source) iter.Seq2[string, bool] {
	const recordSize, nameSizeAt, extraSizeAt, commentSizeAt = 46, 28, 30, 32
	return func(yield func(string, bool) bool) {
		start := zipDirectoryOffset(in)
		records := bufio.NewReaderSize(io.NewSectionReader(in, start, in.Size()-start), recordSize+math.MaxUint16)
		for {
			record, err := records.Peek(recordSize)
			if err != nil || !bytes.HasPrefix(record, []byte("PK\x01\x02")) {
				return
			}
			field := func(at int) int { return int(binary.LittleEndian.Uint16(record[at:])) }
			nameEnd := recordSize + field(nameSizeAt)
			end := nameEnd + field(extraSizeAt) + field(commentSizeAt)
			if record, err = records.Peek(nameEnd); err != nil {
				return
			}
			if name := string(record[recordSize:]); !yield(name, strings.HasSuffix(name, "/")) {
				return
			}
			if _, err := records.Discard(end); err != nil {
				return
			}
		}
	}
}

// zipDirectoryOffset reads the records at the end of a zip. It returns the zip's
// size if they are damaged.
func zipDirectoryOffset(in source) int64 {
	const longestEnd, offsetAt, offset64At = 66 << 10, 16, 48
	size := min(in.Size(), longestEnd)
	tail, _ := readAt(in, in.Size()-size, size)
	offset := uint64(in.Size())
	if at := bytes.LastIndex(tail, []byte("PK\x05\x06")); at >= 0 && at+offsetAt+4 <= len(tail) {
		offset = uint64(binary.LittleEndian.Uint32(tail[at+offsetAt:]))
	}
	if at := bytes.LastIndex(tail, []byte("PK\x06\x06")); offset == math.MaxUint32 && at >= 0 && at+offset64At+8 <= len(tail) {
		offset = binary.LittleEndian.Uint64(tail[at+offset64At:])
	}
	return int64(min(offset, uint64(in.Size())))
}
