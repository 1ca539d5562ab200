package gpucode

// NVIDIA does not publish the format of a fat binary. What is read here was
// compared with what its fatbinary tool writes and its cuobjdump lists.

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	fatMagic      = 0xba55ed50
	fatVersion    = 1
	fatHeaderSize = 16 // magic u32, version u16, header size u16, payload size u64

	// An entry has its kind (u16) at 0, its header's size (u32) at 4, its
	// payload's size (u64) at 8, minor and major version (u16) at 24, the
	// architecture (u32) at 28, and flags (u64) at 40.
	entryHeaderSize = 48

	kindPTX   = 1
	kindCubin = 2
	kindLTO   = 8 // for the linker; the driver does not load it

	flagZstd     = 0x8000
	flagSpecific = 0x100000
	flagFamily   = 0x200000

	lowestSM, highestSM = 10, 999
)

var little = binary.LittleEndian

func readFatBinary(s *section, offset uint64) (images []Image, end uint64, err error) {
	header, err := s.at(offset, fatHeaderSize)
	if err != nil {
		return nil, 0, err
	}
	version, headerSize, payloadSize := little.Uint16(header[4:]), uint64(little.Uint16(header[6:])), little.Uint64(header[8:])
	switch {
	case little.Uint32(header) != fatMagic:
		return nil, 0, errors.New("no fat binary starts here")
	case version != fatVersion:
		return nil, 0, fmt.Errorf("the fat binary has the unknown version %d", version)
	case headerSize < fatHeaderSize || !fits(headerSize, payloadSize, s.size()-offset):
		return nil, 0, errors.New("the fat binary does not fit in its section")
	}
	end = offset + headerSize + payloadSize
	images, err = readEntries(s, offset+headerSize, end)
	return images, end, err
}

func fits(headerSize, payloadSize, room uint64) bool {
	return headerSize <= room && payloadSize <= room-headerSize
}

func readEntries(s *section, offset, end uint64) (images []Image, err error) {
	var unknown error
	for count := 0; offset < end; count++ {
		if count == imageLimit {
			return nil, fmt.Errorf("the fat binary has more than the limit of %d images", imageLimit)
		}
		header, err := s.at(offset, entryHeaderSize)
		if err != nil {
			return nil, err
		}
		headerSize, payloadSize := uint64(little.Uint32(header[4:])), little.Uint64(header[8:])
		if headerSize < entryHeaderSize || !fits(headerSize, payloadSize, end-offset) {
			return nil, errors.New("an image does not fit in its fat binary")
		}
		offset += headerSize + payloadSize
		switch kind := little.Uint16(header); kind {
		case kindPTX, kindCubin:
			image := decodeEntry(header)
			if image.Arch.SM < lowestSM || image.Arch.SM > highestSM {
				return nil, fmt.Errorf("an image is for the impossible architecture %d", image.Arch.SM)
			}
			images = append(images, image)
		case kindLTO:
		default:
			unknown = fmt.Errorf("the fat binary has only images of the unknown kind %d", kind)
		}
	}
	if len(images) == 0 {
		return nil, unknown
	}
	return images, nil
}

func decodeEntry(header []byte) Image {
	flags := little.Uint64(header[40:])
	image := Image{
		Arch:    SM(int(little.Uint32(header[28:]))),
		PTX:     little.Uint16(header) == kindPTX,
		Version: Version{Major: int(little.Uint16(header[26:])), Minor: int(little.Uint16(header[24:]))},
		Zstd:    flags&flagZstd != 0,
	}
	switch {
	case flags&flagSpecific != 0:
		image.Arch.Variant = Specific
	case flags&flagFamily != 0:
		image.Arch.Variant = Family
	}
	return image
}
