package vfs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bundle/bundle/internal/base/parallel"
)

// SpecialBits are the setuid, setgid and sticky bits.
const SpecialBits = fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

var unixBits = map[fs.FileMode]uint32{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000}

// UnixMode returns permissions as chmod spells them.
func UnixMode(mode fs.FileMode) uint32 {
	unix := uint32(mode.Perm())
	for bit, value := range unixBits {
		if mode&bit != 0 {
			unix |= value
		}
	}
	return unix
}

// FromUnixMode is the inverse of UnixMode.
func FromUnixMode(unix uint32) fs.FileMode {
	mode := fs.FileMode(unix).Perm()
	for bit, value := range unixBits {
		if unix&value != 0 {
			mode |= bit
		}
	}
	return mode
}

// The buffer fits the second-level cache, so hashing reads it while it is warm.
var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// CopyTo writes the content to w.
func (c *Content) CopyTo(ctx context.Context, w io.Writer) (err error) {
	file, err := c.Open()
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := file.Close(); err == nil {
			err = closeErr
		}
	}()
	buffer := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buffer)
	for offset := int64(0); offset < c.Size; {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		chunk := buffer[:min(int64(len(buffer)), c.Size-offset)]
		if n, err := file.ReadAt(chunk, offset); n < len(chunk) {
			return err
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		offset += int64(len(chunk))
	}
	return nil
}

// Concatenate writes the parts to w, one after the other.
func Concatenate(ctx context.Context, w io.Writer, parts ...*Content) error {
	for _, part := range parts {
		if err := part.CopyTo(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// SHA256 returns the content's digest in hexadecimal. Only the first call reads the content.
func (c *Content) SHA256(ctx context.Context) (string, error) {
	if known := c.digest.Load(); known != nil {
		return *known, nil
	}
	hash := sha256.New()
	if err := c.CopyTo(ctx, hash); err != nil {
		return "", err
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	c.digest.Store(&digest)
	return digest, nil
}

// WriteFile stores the content in a new file that only its owner can read.
func (c *Content) WriteFile(ctx context.Context, name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(c.CopyTo(ctx, file), file.Close())
}

// WriteDir stores the tree in the new directory dir, with such owners and
// capabilities as [Node.HostAttributes] allows. Modes do not depend on the umask.
// Files and directories without a time of their own get mtime, unless that is zero.
func (t *Tree) WriteDir(ctx context.Context, dir string, mtime time.Time) error {
	type item struct {
		name string
		*Node
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	dirs, others := []item{{".", t.root}}, []item(nil)
	for name, node := range t.All() {
		if !node.Mode.IsDir() {
			others = append(others, item{name, node})
			continue
		}
		dirs = append(dirs, item{name, node})
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			return err
		}
	}
	write := func(i item) error {
		attributes, err := i.HostAttributes()
		if err != nil {
			return fmt.Errorf("%s: %w", i.name, err)
		}
		path := filepath.Join(dir, i.name)
		if i.IsLink() {
			err = os.Symlink(i.Link, path)
		} else if i.Content != nil {
			err = i.Content.WriteFile(ctx, path)
		}
		if err == nil && !i.IsLink() {
			err = os.Chtimes(path, i.TimeOr(mtime), i.TimeOr(mtime))
		}
		if err != nil {
			return err
		}
		return attributes.Apply(root, i.name, i.Mode)
	}
	if err := parallel.Each(ctx, others, write); err != nil {
		return err
	}
	for _, dir := range slices.Backward(dirs) {
		if err := write(dir); err != nil {
			return err
		}
	}
	return nil
}
