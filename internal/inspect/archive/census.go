package archive

// A tree takes some 400 bytes for each entry, so one that is built up to the
// limit, only to be refused, takes 400 MB. Once an archive proves to be large,
// its entries are therefore counted in a pass that keeps nothing but hashes.

import (
	"archive/tar"
	"errors"
	"hash/maphash"
	"io"
	"path"

	"github.com/bundle/bundle/internal/base/vfs"
)

const censusThreshold = 100_000

var errEntries = overLimit("the number of entries", maxEntries)

// expectTars names the tar streams that are about to be read.
func (u *unpacker) expectTars(tars ...*vfs.Content) {
	before := *u.budget
	before.census = nil
	u.budget.census = func() error {
		spent := before
		counter := &unpacker{ctx: u.ctx, budget: &spent}
		dirs, seed := map[uint64]bool{}, maphash.MakeSeed()
		for _, content := range tars {
			err := counter.withSource(content, func(in source) error {
				return counter.withStream(in, func(s *stream) error { return s.countEntries(dirs, seed) })
			})
			// Any other damage is reported by the pass that reads, with its place.
			if errors.Is(err, errEntries) {
				return err
			}
		}
		return nil
	}
}

func (s *stream) countEntries(dirs map[uint64]bool, seed maphash.Seed) error {
	entries := tar.NewReader(s)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if header == nil {
			return err
		}
		if err := errors.Join(s.admit(header.Size), s.budget.addName(header.Name)); err != nil {
			return err
		}
		name := path.Clean("/" + header.Name)
		s.budget.entries++
		if header.Typeflag == tar.TypeDir {
			dirs[maphash.String(seed, name)] = true
		}
		for dir := path.Dir(name); dir != "/" && !dirs[maphash.String(seed, dir)]; dir = path.Dir(dir) {
			dirs[maphash.String(seed, dir)] = true
			s.budget.entries++
		}
		if s.budget.entries > maxEntries {
			return errEntries
		}
	}
}
