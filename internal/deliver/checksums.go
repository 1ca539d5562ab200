package deliver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/deliver/format"
)

func (r *Release) checksumsName() string {
	return r.job.Request.Name + "_" + r.job.Request.Version + "_checksums.txt"
}

// checksums lists the artifacts as sha256sum does. Lines of an earlier list stay
// while their files exist, so that several architectures can share a directory.
func (r *Release) checksums(written []Artifact) item {
	write := func(_ context.Context, out *format.Output) error {
		earlier, err := format.ReadSmallFile(r.job.OutputPath(r.checksumsName()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		digests := map[string]string{}
		for line := range strings.Lines(string(earlier)) {
			digest, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
			name = strings.TrimLeft(name, " *")
			_, err := os.Lstat(r.job.OutputPath(name))
			if err == nil && len(digest) == 2*sha256.Size && name != "" && name != r.checksumsName() {
				digests[name] = digest
			}
		}
		for _, artifact := range written {
			if artifact.SHA256 != "" {
				digests[filepath.Base(artifact.Path)] = artifact.SHA256
			}
		}
		for _, name := range slices.Sorted(maps.Keys(digests)) {
			if _, err := fmt.Fprintf(out, "%s  %s\n", digests[name], name); err != nil {
				return err
			}
		}
		return nil
	}
	return item{Artifact: &format.Artifact{Name: r.checksumsName(), Write: write}, kind: "checksums"}
}
