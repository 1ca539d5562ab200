package target

import (
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
)

// SystemName returns the distribution's name for itself, or "".
func SystemName(root *vfs.Root) string {
	data, _ := root.ReadFile("/etc/os-release", 1<<20)
	for line := range strings.Lines(string(data)) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "PRETTY_NAME="); ok {
			return strings.Trim(name, `"'`)
		}
	}
	return ""
}

// unpackers names the files that decompress each kind of package.
var unpackers = map[archive.Kind][]string{
	archive.Deb: {"/usr/bin/dpkg-deb"},
	archive.RPM: {"/usr/lib64/librpmio.so.*", "/usr/lib/*/librpmio.so.*", "/usr/lib/librpmio.so.*"},
}

var codecs = map[string][]archive.Compression{
	"libz": {archive.Gzip}, "libz-ng": {archive.Gzip}, "libzstd": {archive.Zstd},
	"liblzma": {archive.XZ, archive.LZMA}, "libbz2": {archive.Bzip2},
}

// Decompressors returns what the target's dpkg and rpm can read, going by the
// libraries that they are linked to. A tool that is absent has no entry.
func Decompressors(v *View) map[archive.Kind][]archive.Compression {
	if v.Profile != nil {
		return v.Profile.Decompressors
	}
	system, found := v.System(v.FS, new(ldso.Store)), map[archive.Kind][]archive.Compression{}
	for kind, patterns := range unpackers {
		for _, pattern := range patterns {
			for _, name := range system.Glob(pattern) {
				if readable := linkedCodecs(system, name); len(readable) > 0 {
					found[kind] = readable
				}
			}
		}
	}
	return found
}

func linkedCodecs(system *ldso.System, name string) (readable []archive.Compression) {
	entry, err := system.Root.Resolve(name)
	if err != nil {
		return nil
	}
	object, err := system.Peek(entry)
	if err != nil {
		return nil
	}
	for _, needed := range object.Needed {
		readable = append(readable, codecs[rules.Stem(needed)]...)
	}
	slices.Sort(readable)
	return readable
}
