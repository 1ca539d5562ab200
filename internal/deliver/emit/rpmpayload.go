package emit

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

	"go.digitalxero.dev/rpm"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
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
	tagFileDigestAlgo    = 5011
	tagPayloadDigest     = 5092

	algorithmSHA256 = 8
)

var configFlags = map[vfs.Config]rpm.FileType{
	vfs.ConfigReplace:   rpm.ConfigFile,
	vfs.ConfigNoReplace: rpm.ConfigFile | rpm.NoReplaceFile,
	vfs.ConfigMissingOK: rpm.ConfigFile | rpm.MissingOkFile,
}

type rpmFile struct {
	*vfs.Node
	path   string // absolute
	inode  uint32
	digest string
}

func (f *rpmFile) unixMode() uint32 {
	kind := uint32(syscall.S_IFREG)
	if f.Mode.IsDir() {
		kind = syscall.S_IFDIR
	} else if f.IsLink() {
		kind = syscall.S_IFLNK
	}
	return kind | vfs.UnixMode(f.Mode)
}

// rpmFiles lists what the package owns, in the order that rpm searches.
func (e *emitter) rpmFiles() (files []*rpmFile) {
	for name, node := range e.Packages[manifest.RPM].Root.All() {
		if !node.Mode.IsDir() || ownsDir(name, node, e.Manifest.Name) {
			files = append(files, &rpmFile{Node: node, path: "/" + name})
		}
	}
	slices.SortFunc(files, func(a, b *rpmFile) int { return strings.Compare(a.path, b.path) })
	for i, f := range files {
		f.inode = uint32(i + 1)
	}
	return files
}

// writeRPMPayload writes the compressed cpio archive, describes it in b, and
// returns its size before compression.
func (e *emitter) writeRPMPayload(ctx context.Context, w io.Writer, b rpm.PackageBuilder) (int64, error) {
	c := e.packaging[manifest.RPM].compression
	switch c.method {
	case noMethod:
		// rpm takes a payload for gzip unless it is told of another compressor.
		c = compression{gzipMethod, 0}
	case zstdMethod:
		requireFeature(b, "PayloadIsZstd", "5.4.18-1")
	case xzMethod:
		requireFeature(b, "PayloadIsXz", "5.2-1")
	}
	files, hash := e.rpmFiles(), sha256.New()
	archive := &sink{fail: e.stage.fail}
	err := c.compress(ctx, io.MultiWriter(w, hash), func(w io.Writer) error {
		archive.w = w
		return e.writeCpio(ctx, archive, files)
	})
	b.AddCustomTag(tagPayloadCompressor, rpm.EntryString(string(c.method)))
	b.AddCustomTag(tagPayloadFlags, rpm.EntryString(strconv.Itoa(c.level)))
	b.AddCustomTag(tagPayloadDigest, rpm.EntryStringSlice([]string{hex.EncodeToString(hash.Sum(nil))}))
	if len(files) > 0 {
		e.describeFiles(b, files)
	}
	return archive.size, err
}

// writeCpio writes the "newc" format, and notes each file's digest.
func (e *emitter) writeCpio(ctx context.Context, w *sink, files []*rpmFile) error {
	put := func(format string, values ...any) { _, _ = fmt.Fprintf(w, format, values...) } // a sink reports through ctx
	align := func() { put("%s", "\x00\x00\x00"[:-w.size&3]) }
	header := func(name string, inode, mode uint32, size int64) {
		const owner, links, devices, checksum = 0, 1, 0, 0
		put("070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00",
			inode, mode, owner, links, e.time.Unix(), size, devices, len(name)+1, checksum, name)
		align()
	}
	hash := sha256.New()
	for _, f := range files {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		header("."+f.path, f.inode, f.unixMode(), f.Size())
		if f.Content == nil {
			put("%s", f.Link)
		} else {
			hash.Reset()
			if err := e.copyContent(ctx, io.MultiWriter(w, hash), f.Node); err != nil {
				return err
			}
			f.digest = hex.EncodeToString(hash.Sum(nil))
		}
		align()
	}
	header("TRAILER!!!", 0, 0, 0)
	return nil
}

// describeFiles adds the header's file list, which has one array for each attribute.
func (e *emitter) describeFiles(b rpm.PackageBuilder, files []*rpmFile) {
	numbers := func(tag int, of func(*rpmFile) uint32) { b.AddCustomTag(tag, rpm.EntryUint32(column(files, of))) }
	texts := func(tag int, of func(*rpmFile) string) { b.AddCustomTag(tag, rpm.EntryStringSlice(column(files, of))) }
	same := func(tag int, value uint32) { numbers(tag, func(*rpmFile) uint32 { return value }) }

	var dirs []string
	var total int64
	dirIndex := map[string]uint32{}
	for _, f := range files {
		total += f.Size()
	}
	numbers(tagDirIndexes, func(f *rpmFile) uint32 {
		dir, _ := path.Split(f.path)
		if _, seen := dirIndex[dir]; !seen {
			dirIndex[dir], dirs = uint32(len(dirs)), append(dirs, dir)
		}
		return dirIndex[dir]
	})
	b.AddCustomTag(tagDirNames, rpm.EntryStringSlice(dirs))
	texts(tagBaseNames, func(f *rpmFile) string { return path.Base(f.path) })
	texts(tagFileDigests, func(f *rpmFile) string { return f.digest })
	texts(tagFileLinkTos, func(f *rpmFile) string { return f.Link })
	texts(tagFileUserName, func(f *rpmFile) string { return cmp.Or(f.Owner, "root") })
	texts(tagFileGroupName, func(f *rpmFile) string { return cmp.Or(f.Group, "root") })
	texts(tagFileLangs, func(*rpmFile) string { return "" })
	numbers(tagFileSizes, func(f *rpmFile) uint32 { return uint32(f.Size()) })
	numbers(tagFileFlags, func(f *rpmFile) uint32 { return uint32(configFlags[f.Config]) })
	numbers(tagFileInodes, func(f *rpmFile) uint32 { return f.inode })
	same(tagFileMTimes, uint32(e.time.Unix()))
	same(tagFileVerifyFlags, ^uint32(0))
	same(tagFileDevices, 1)
	b.AddCustomTag(tagFileModes, rpm.EntryUint16(column(files, func(f *rpmFile) uint16 { return uint16(f.unixMode()) })))
	b.AddCustomTag(tagFileRDevs, rpm.EntryUint16(make([]uint16, len(files))))
	b.AddCustomTag(tagFileDigestAlgo, rpm.EntryUint32([]uint32{algorithmSHA256}))
	putSize(b.AddCustomTag, tagSize, tagLongSize, total)
	requireFeature(b, "CompressedFileNames", "3.0.4-1")
	requireFeature(b, "FileDigests", "4.6.0-1")
	requireFeature(b, "PayloadFilesHavePrefix", "4.0-1")
}

func column[T any](files []*rpmFile, of func(*rpmFile) T) []T {
	values := make([]T, len(files))
	for i, f := range files {
		values[i] = of(f)
	}
	return values
}
