package plan

import (
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// PointsAt reports whether one of the manifest's variables leads to a file of the
// tree, or into the directory that the file came with. PATH does not count, as it
// moves nothing that is named in full.
func (r *Request) PointsAt(file, dir string) bool {
	for name, variable := range r.Environment {
		for entry := range strings.SplitSeq(variable.Value, ":") {
			_, rest, inTree := strings.Cut(entry, "{root}")
			value := path.Join(".", rest)
			// A program may add a suffix, as libmagic does.
			leads := vfs.Contains(value, file) || vfs.Contains(dir, value) || strings.HasPrefix(file, value+".")
			if inTree && leads && name != "PATH" {
				return true
			}
		}
	}
	return false
}
