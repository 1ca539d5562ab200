package target

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/devices"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

const (
	profileFormat  = "bundle-profile"
	profileSchema  = 1
	maxProfileSize = 1 << 30 // of JSON; a system with 600 libraries has 16 MB
	// Symbol names compress about tenfold, so what shrinks much further is no profile.
	maxExpansion, expansionAllowance = 50, 1 << 20
	maxPathLength                    = 4096
)

// ErrNotProfile is returned by [ReadProfile] for a file of another kind.
var ErrNotProfile = errors.New("not a target profile")

// Profile is what the loader can see of a system, without any code. It is
// stored as JSON, compressed with zstd.
type Profile struct {
	Format string `json:"format"`
	Schema int    `json:"schema"`
	System string `json:"system,omitempty"` // from os-release

	Machine     *ldso.Machine `json:"machine,omitempty"` // absent if a directory was captured
	GPUs        devices.GPUs  `json:"gpus,omitzero"`
	LibraryPath []string      `json:"library_path,omitempty"`
	// Decompressors lists what the package tools can read, by package format.
	Decompressors map[archive.Kind][]archive.Compression `json:"decompressors,omitempty"`

	// Paths are absolute, and no directory in them is a link.
	Dirs      []string            `json:"dirs"` // whose libraries are all listed
	Links     map[string]string   `json:"links"`
	Files     map[string][]byte   `json:"files"` // configuration, and what is named like a library but is none
	Libraries map[string]*Library `json:"libraries"`

	Packages map[pkgmeta.Format]*pkgmeta.Database `json:"packages,omitempty"`
}

// ReadProfile reads a profile, compressed or not.
func ReadProfile(ctx context.Context, name string) (*Profile, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return decodeProfile(ctx, file)
}

func decodeProfile(ctx context.Context, r io.Reader) (*Profile, error) {
	const headSize = 4096
	guard := &expansionGuard{stored: &io.LimitedReader{R: r, N: maxProfileSize + 1}}
	stream := bufio.NewReaderSize(guard.stored, headSize)
	if magic, _ := stream.Peek(4); string(magic) == "\x28\xb5\x2f\xfd" {
		decoder, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		stream = bufio.NewReaderSize(decoder, headSize)
	}
	head, _ := stream.Peek(headSize)
	if !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) || bytes.ContainsRune(head, 0) {
		return nil, ErrNotProfile
	}
	if _, err := io.Copy(guard, stream); err != nil {
		return nil, fmt.Errorf("the profile is damaged: %w", err)
	}
	p := new(Profile)
	switch err := json.Unmarshal(guard.unpacked, p); {
	case p.Format != profileFormat && (err == nil || json.Valid(guard.unpacked)):
		return nil, ErrNotProfile
	case p.Schema > profileSchema:
		return nil, fmt.Errorf("its schema is %d, and this release reads up to %d; upgrade bundle", p.Schema, profileSchema)
	case err != nil:
		return nil, fmt.Errorf("the profile is damaged: %w", err)
	}
	return p, errors.Join(p.validate(), context.Cause(ctx))
}

// An expansionGuard collects what is unpacked, while that stays in proportion
// to what has been read.
type expansionGuard struct {
	stored   *io.LimitedReader
	unpacked []byte
}

func (g *expansionGuard) Write(data []byte) (int, error) {
	switch size, read := int64(len(g.unpacked)+len(data)), maxProfileSize+1-g.stored.N; {
	case size > maxProfileSize:
		return 0, fmt.Errorf("it unpacks to more than the limit of %d MiB", maxProfileSize>>20)
	case size > maxExpansion*read+expansionAllowance:
		return 0, fmt.Errorf("it unpacks to more than the limit of %d times its size", maxExpansion)
	}
	g.unpacked = append(g.unpacked, data...)
	return len(data), nil
}

func (p *Profile) validate() error {
	for _, name := range slices.Concat(p.Dirs, slices.Collect(maps.Keys(p.Links)), slices.Collect(maps.Keys(p.Files)), slices.Collect(maps.Keys(p.Libraries))) {
		if !path.IsAbs(name) || path.Clean(name) != name || len(name) >= maxPathLength {
			return fmt.Errorf("the profile is damaged: %.200q is not a clean absolute path", name)
		}
	}
	for name, library := range p.Libraries {
		switch {
		case library == nil || arch.Named(library.Arch) == nil:
			return fmt.Errorf("the profile is damaged: %s has no known architecture", name)
		case library.Loader == nil || library.Loader.Libc == ldso.Musl:
		case library.Loader.Libc != ldso.Glibc || len(library.Loader.Dirs) == 0:
			return fmt.Errorf("the profile is damaged: the loader %s is neither musl nor a glibc with default directories", name)
		}
	}
	if _, _, err := p.GPUs.Parse(); err != nil {
		return fmt.Errorf("the profile is damaged: %w", err)
	}
	for format, database := range p.Packages {
		if database == nil || slices.Contains(database.Packages, nil) {
			return fmt.Errorf("the profile is damaged: its %.20q packages include a null", format)
		}
	}
	if m := p.Machine; m != nil && (m.PageSize&(m.PageSize-1) != 0 || m.ISALevel > 9 || len(m.Hwcaps) > 4 || len(strings.Fields(m.Platform)) > 1) {
		return errors.New("the profile is damaged: no such machine exists")
	}
	return nil
}

// Write stores the profile. The same profile always gives the same bytes.
func (p *Profile) Write(w io.Writer) error {
	encoder, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(encoder).Encode(p), encoder.Close())
}

// view lays the profile out as a file system of empty files with known objects.
func (p *Profile) view(basis Basis) (*View, error) {
	tree := vfs.NewTree()
	v := &View{FS: tree, Known: map[vfs.ID]func() *ldso.Object{}, Basis: basis, LibraryPath: p.LibraryPath, Profile: p}
	if p.Machine != nil {
		v.Machine, v.RealMachine = *p.Machine, basis == Captured
	}
	v.GPUs = p.GPUs
	var errs []error
	put := func(name string, node *vfs.Node) { errs = append(errs, tree.Put(vfs.Name(name), node)) }
	for _, dir := range p.Dirs {
		put(dir, vfs.NewDir())
	}
	for name, library := range p.Libraries {
		put(name, &vfs.Node{Mode: 0o755, Content: vfs.Bytes(nil)})
		if info, err := fs.Lstat(tree, vfs.Name(name)); err == nil {
			v.Known[vfs.Entry{Path: name, Info: info}.ID()] = sync.OnceValue(library.object)
		}
	}
	for name, data := range p.Files {
		put(name, &vfs.Node{Mode: 0o644, Content: vfs.Bytes(data)})
	}
	for name, target := range p.Links {
		put(name, vfs.NewLink(target))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("the profile is damaged: %w", err)
	}
	return v, nil
}
