package dyld

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/machofile"
)

// Object is what dyld learns from one file, wherever it is loaded.
type Object struct {
	*machofile.File
	Images []*Image // one for each slice
}

// Image is one architecture of a file.
type Image struct {
	*machofile.Slice
	*machofile.Symbols
	// Signature is nil if there is none, or if it cannot be parsed.
	Signature *machofile.Signature
	// SignatureError says why the signature is not valid.
	SignatureError error
}

// Image returns the image that a process of an architecture would load, or nil.
func (o *Object) Image(arch machofile.Arch) *Image {
	if i := slices.Index(o.Slices, o.Slice(arch)); i >= 0 {
		return o.Images[i]
	}
	return nil
}

// CallsDlopen reports whether the image may load libraries by itself.
func (i *Image) CallsDlopen() bool {
	return slices.ContainsFunc(i.Imports, func(imp machofile.Import) bool { return imp.Name == "_dlopen" })
}

// ReadObject parses a file, and checks its signatures.
func ReadObject(root *vfs.Root, entry vfs.Entry) (object *Object, err error) {
	file, err := root.Open(entry)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	parsed, err := machofile.Read(file, entry.Info.Size())
	if err != nil {
		return nil, err
	}
	object = &Object{File: parsed}
	for _, slice := range parsed.Slices {
		image, err := readImage(file, slice)
		if err != nil && parsed.Magic != 0 {
			err = fmt.Errorf("%s slice: %w", slice.Arch, err)
		}
		if err != nil {
			return nil, err
		}
		object.Images = append(object.Images, image)
	}
	return object, nil
}

func readImage(file vfs.File, slice *machofile.Slice) (*Image, error) {
	symbols, err := slice.ReadSymbols(file)
	if err != nil {
		return nil, err
	}
	signature, err := slice.ReadSignature(file)
	if err != nil && !errors.Is(err, machofile.ErrBadSignature) {
		return nil, err
	}
	return &Image{slice, symbols, signature, err}, nil
}

// Store parses each file once, however many programs and names lead to it.
type Store struct {
	objects parallel.Memo[vfs.ID, *Object]
}

// Get returns the object of a resolved entry.
func (s *Store) Get(root *vfs.Root, entry vfs.Entry) (*Object, error) {
	return s.objects.Get(entry.ID(), func() (*Object, error) { return ReadObject(root, entry) })
}
