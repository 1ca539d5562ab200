package rpm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	rpmlib "go.digitalxero.dev/rpm"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
)

// Tags of the main header, from rpm's rpmtag.h.
const (
	tagSize              = 1009
	tagFileSizes         = 1028
	tagFileModes         = 1030
	tagFileRDevs         = 1033
	tagFileMTimes        = 1034
	tagFileDigests       = 1035
	tagFileLinkTos       = 1036
	tagFileFlags         = 1037
	tagFileUserName      = 1039
	tagFileGroupName     = 1040
	tagFileVerifyFlags   = 1045
	tagFileDevices       = 1095
	tagFileInodes        = 1096
	tagFileLangs         = 1097
	tagDirIndexes        = 1116
	tagBaseNames         = 1117
	tagDirNames          = 1118
	tagPayloadCompressor = 1125
	tagPayloadFlags      = 1126
	tagLongSize          = 5009
	tagFileCaps          = 5010
	tagFileDigestAlgo    = 5011
	tagPayloadDigest     = 5092

	algorithmSHA256 = 8
)

var configFlags = map[vfs.Config]rpmlib.FileType{
	vfs.ConfigReplace:   rpmlib.ConfigFile,
	vfs.ConfigNoReplace: rpmlib.ConfigFile | rpmlib.NoReplaceFile,
	vfs.ConfigMissingOK: rpmlib.ConfigFile | rpmlib.MissingOkFile,
}

type file struct {
	*vfs.Node
	path   string // absolute
	inode  uint32
	digest string
}

func (f *file) unixMode() uint32 {
	kind := uint32(syscall.S_IFREG)
	if f.Mode.IsDir() {
		kind = syscall.S_IFDIR
	} else if f.IsLink() {
		kind = syscall.S_IFLNK
	}
	return kind | vfs.UnixMode(f.Mode)
}

// ownedFiles lists what the package owns, in the order that rpm searches.
func (r *rpm) ownedFiles() (files []*file) {
	for name, node := range r.Root.All() {
		if !node.Mode.IsDir() || ownsDir(name, node, r.Request.Name) {
			files = append(files, &file{Node: node, path: "/" + name})
		}
	}
	slices.SortFunc(files, func(a, b *file) int { return strings.Compare(a.path, b.path) })
	for i, f := range files {
		f.inode = uint32(i + 1)
	}
	return files
}

// writePayload writes the compressed cpio archive, describes it in b, and
// returns its size before compression.
func (r *rpm) writePayload(ctx context.Context, out *format.Output, b rpmlib.PackageBuilder) (int64, error) {
	c := r.Compression
	switch c.Method {
	case compress.None:
		// rpm takes a payload for gzip unless it is told of another compressor.
		c = compress.Setting{Method: compress.Gzip}
	case compress.Zstd:
		requireFeature(b, "PayloadIsZstd", "5.4.18-1")
	case compress.XZ:
		requireFeature(b, "PayloadIsXz", "5.2-1")
	}
	files, hash := r.ownedFiles(), sha256.New()
	var size int64
	err := out.Into(io.MultiWriter(out, hash)).Compress(ctx, c, func(stream *compress.Stream) error {
		err := r.writeCpio(ctx, out, stream, files)
		size = stream.Size()
		return err
	})
	b.AddCustomTag(tagPayloadCompressor, rpmlib.EntryString(string(c.Method)))
	b.AddCustomTag(tagPayloadFlags, rpmlib.EntryString(strconv.Itoa(c.Level)))
	b.AddCustomTag(tagPayloadDigest, rpmlib.EntryStringSlice([]string{hex.EncodeToString(hash.Sum(nil))}))
	if len(files) > 0 {
		r.describeFiles(b, files)
	}
	return size, err
}

// writeAligned pads a text, as headers and files start at multiples of four.
func writeAligned(stream *compress.Stream, text string) error {
	padding := -(stream.Size() + int64(len(text))) & 3
	_, err := io.WriteString(stream, text+"\x00\x00\x00"[:padding])
	return err
}

func cpioHeader(name string, inode, mode uint32, date time.Time, size int64) string {
	const owner, links, devices, checksum = 0, 1, 0, 0
	return fmt.Sprintf("070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00",
		inode, mode, owner, links, date.Unix(), size, devices, len(name)+1, checksum, name)
}

// writeCpio writes the "newc" format, and notes each file's digest.
func (r *rpm) writeCpio(ctx context.Context, out *format.Output, stream *compress.Stream, files []*file) (err error) {
	for _, f := range files {
		if err := writeAligned(stream, cpioHeader("."+f.path, f.inode, f.unixMode(), f.TimeOr(r.Time), f.Size())); err != nil {
			return err
		}
		if f.Content != nil {
			if f.digest, err = f.Content.SHA256(ctx); err != nil {
				return err
			}
			stream.StartFile(f.Content)
			if err := out.Copy(ctx, stream, f.Node); err != nil {
				return err
			}
		}
		if err := writeAligned(stream, f.Link); err != nil {
			return err
		}
	}
	return writeAligned(stream, cpioHeader("TRAILER!!!", 0, 0, r.Time, 0))
}

// describeFiles adds the header's file list, which has one array for each attribute.
func (r *rpm) describeFiles(b rpmlib.PackageBuilder, files []*file) {
	numbers := func(tag int, of func(*file) uint32) { b.AddCustomTag(tag, rpmlib.EntryUint32(column(files, of))) }
	texts := func(tag int, of func(*file) string) { b.AddCustomTag(tag, rpmlib.EntryStringSlice(column(files, of))) }
	same := func(tag int, value uint32) { numbers(tag, func(*file) uint32 { return value }) }

	var dirs []string
	var total int64
	dirIndex := map[string]uint32{}
	for _, f := range files {
		total += f.Size()
	}
	numbers(tagDirIndexes, func(f *file) uint32 {
		dir, _ := path.Split(f.path)
		if _, seen := dirIndex[dir]; !seen {
			dirIndex[dir] = uint32(len(dirs))
			dirs = append(dirs, dir)
		}
		return dirIndex[dir]
	})
	b.AddCustomTag(tagDirNames, rpmlib.EntryStringSlice(dirs))
	texts(tagBaseNames, func(f *file) string { return path.Base(f.path) })
	texts(tagFileDigests, func(f *file) string { return f.digest })
	texts(tagFileLinkTos, func(f *file) string { return f.Link })
	texts(tagFileUserName, func(f *file) string { return cmp.Or(f.Owner, "root") })
	texts(tagFileGroupName, func(f *file) string { return cmp.Or(f.Group, "root") })
	texts(tagFileLangs, func(*file) string { return "" })
	numbers(tagFileSizes, func(f *file) uint32 { return uint32(f.Size()) })
	numbers(tagFileFlags, func(f *file) uint32 { return uint32(configFlags[f.Config]) })
	numbers(tagFileInodes, func(f *file) uint32 { return f.inode })
	numbers(tagFileMTimes, func(f *file) uint32 { return uint32(f.TimeOr(r.Time).Unix()) })
	same(tagFileVerifyFlags, ^uint32(0))
	same(tagFileDevices, 1)
	b.AddCustomTag(tagFileModes, rpmlib.EntryUint16(column(files, func(f *file) uint16 { return uint16(f.unixMode()) })))
	b.AddCustomTag(tagFileRDevs, rpmlib.EntryUint16(make([]uint16, len(files))))
	b.AddCustomTag(tagFileDigestAlgo, rpmlib.EntryUint32([]uint32{algorithmSHA256}))
	if slices.ContainsFunc(files, func(f *file) bool { return f.Capabilities != "" }) {
		texts(tagFileCaps, func(f *file) string { return f.Capabilities })
		requireFeature(b, "FileCaps", "4.6.1-1")
	}
	putSize(b.AddCustomTag, tagSize, tagLongSize, total)
	requireFeature(b, "CompressedFileNames", "3.0.4-1")
	requireFeature(b, "FileDigests", "4.6.0-1")
	requireFeature(b, "PayloadFilesHavePrefix", "4.0-1")
}

func column[T any](files []*file, of func(*file) T) []T {
	values := make([]T, len(files))
	for i, f := range files {
		values[i] = of(f)
	}
	return values
}
