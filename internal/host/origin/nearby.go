package origin

// A file that no package owns may lie in a prefix of its own, such as
// /opt/foo-1.2, whose licence is then the file's. The licence of something else
// would be worse than none, so a prefix that many things share does not count.

import (
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules"
)

var sharedPrefixes = []string{
	"/", "/usr", "/usr/local", "/opt", "/opt/local", "/opt/homebrew", "/srv", "/mnt", "/tmp", "/var", "/var/tmp",
	"/root", "/home", "/home/*", "/Users/*", "/home/linuxbrew/.linuxbrew",
}

func (d *Database) licensesNear(file string) []string {
	file = d.root.Real(file)
	if file == "" {
		return nil
	}
	dir, name := path.Dir(file), stem(path.Base(file))
	prefix, below := splitPrefix(dir)
	// In /usr/lib/foo a text is foo's, but not in /usr/lib or its multiarch directory.
	isPrivate := below != "" && !rules.IsMultiarch(path.Base(below))
	isOwn := d.isOwnPrefix(prefix, name)

	if names := d.licensesIn(dir); names != nil && (isOwn || isPrivate) {
		return names
	}
	// A directory named after the library is its own in any prefix.
	for _, parent := range []string{"share/licenses", "share/doc"} {
		for _, base := range []string{libraryName(file), "lib" + libraryName(file)} {
			if names := d.licensesIn(path.Join(prefix, parent, base)); names != nil {
				return names
			}
		}
	}
	if !isOwn {
		return nil
	}
	return slices.Concat(d.licensesIn(prefix), d.filesBelow(path.Join(prefix, "licensing")))
}

// libraryName is "foo" for libfoo.so.1.
func libraryName(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return strings.TrimPrefix(name, "lib")
}

// splitPrefix returns what lies above and below the last lib or bin of a path.
func splitPrefix(dir string) (prefix, below string) {
	for at := dir; at != "/"; at = path.Dir(at) {
		if slices.Contains(rules.BinaryDirs, path.Base(at)) {
			// CUDA's libraries are in PREFIX/targets/x86_64-linux/lib.
			prefix = path.Dir(at)
			if path.Base(path.Dir(prefix)) == "targets" {
				prefix = path.Dir(path.Dir(prefix))
			}
			return prefix, dir[len(at):]
		}
	}
	return dir, ""
}

func (d *Database) isOwnPrefix(prefix, name string) bool {
	inSystem := prefix
	if relative, ok := vfs.Within(d.root.Real(d.sysroot), prefix); ok {
		inSystem = path.Join("/", relative)
	}
	if rules.MatchAny(sharedPrefixes, inSystem) || path.Base(prefix) == ".local" || d.isCondaPrefix(prefix) {
		return false
	}
	// A project's licence does not cover the binaries of others that it keeps.
	isProject := slices.ContainsFunc([]string{".git", "CMakeLists.txt", "meson.build", "Makefile", "Cargo.toml", "bundle.yaml"},
		func(mark string) bool { return d.root.Real(path.Join(prefix, mark)) != "" })
	return !isProject || stem(path.Base(prefix)) == name
}
