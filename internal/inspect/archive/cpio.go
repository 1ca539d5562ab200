package archive

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
)

// An rpm's payload is a cpio archive. If any file has 4 GiB or more, every entry
// is instead headed only by its index in the rpm's header.
const (
	cpioNewc, cpioNewcWithSum, cpioIndexed = "070701", "070702", "07070X"

	cpioFieldSize                                    = 8
	cpioNewcFields, cpioSizeField, cpioNameSizeField = 13, 6, 11
	cpioTrailer                                      = "TRAILER!!!"
)

var errCPIOHeader = errors.New("a cpio header is damaged")

// readCPIO gives the regular files their contents.
func (s *stream) readCPIO(files []rpmFile) error {
	byName := make(map[string]int, len(files))
	for i, file := range files {
		byName[path.Clean("/"+file.name)] = i
	}
	for range len(files) + 1 {
		file, size, err := s.readCPIOHeader(files, byName)
		if file == nil {
			return err
		}
		if err := s.readCPIOData(file, size); err != nil {
			return entryError(file.name, err)
		}
	}
	return errors.New("it has more entries than the header lists")
}

// readCPIOHeader returns no file at the trailer.
func (s *stream) readCPIOHeader(files []rpmFile, byName map[string]int) (file *rpmFile, size int64, err error) {
	magic, err := s.text(int64(len(cpioNewc)))
	switch {
	case err != nil:
		return nil, 0, err
	case magic == cpioIndexed:
		return s.readIndexedHeader(files)
	case magic != cpioNewc && magic != cpioNewcWithSum:
		return nil, 0, errCPIOHeader
	}
	fields, err := s.cpioFields(cpioNewcFields)
	if err != nil {
		return nil, 0, err
	}
	if fields[cpioNameSizeField] > maxNameLength+int64(len(".\x00")) {
		return nil, 0, overLimit("the length of a name", maxNameLength)
	}
	name, err := s.text(fields[cpioNameSizeField])
	name = strings.TrimRight(name, "\x00")
	if err != nil || name == cpioTrailer {
		return nil, 0, err
	}
	index, ok := byName[path.Clean("/"+name)]
	if !ok {
		return nil, 0, entryError(name, errors.New("the header does not list it"))
	}
	return &files[index], fields[cpioSizeField], nil
}

func (s *stream) readIndexedHeader(files []rpmFile) (file *rpmFile, size int64, err error) {
	fields, err := s.cpioFields(1)
	if err != nil {
		return nil, 0, err
	}
	if fields[0] >= int64(len(files)) {
		return nil, 0, errCPIOHeader
	}
	file = &files[fields[0]]
	if file.mode&unixTypeMask == unixLink || file.inode != nil && file.inode.last == int(fields[0]) {
		size = file.size
	}
	return file, size, nil
}

func (s *stream) readCPIOData(file *rpmFile, size int64) (err error) {
	if err := s.admit(size); err != nil {
		return err
	}
	if err := s.skipTo((s.offset + 3) &^ 3); err != nil {
		return err
	}
	end := (s.offset + size + 3) &^ 3
	switch {
	case file.inode == nil:
	case size == file.size:
		file.inode.content, err = s.keep(s, size)
	case size != 0: // all hard links but one are empty
		err = fmt.Errorf("it has %d bytes, but the header says %d", size, file.size)
	}
	if err != nil {
		return err
	}
	return s.skipTo(end)
}

func (s *stream) text(size int64) (string, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(s, data)
	return string(data), truncation(err)
}

func (s *stream) cpioFields(count int) ([]int64, error) {
	text, err := s.text(int64(count * cpioFieldSize))
	if err != nil {
		return nil, err
	}
	fields := make([]int64, count)
	for i := range fields {
		value, err := strconv.ParseUint(text[i*cpioFieldSize:][:cpioFieldSize], 16, 32)
		if err != nil {
			return nil, errCPIOHeader
		}
		fields[i] = int64(value)
	}
	return fields, nil
}
