package emit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// checksums lists the artifacts as sha256sum does. Lines of an earlier list stay
// while their files exist, so that several architectures can share a directory.
func (e *emitter) checksums(artifacts []Artifact) output {
	out := output{name: checksumsName(e.Manifest), format: "checksums"}
	out.write = func(_ context.Context, w io.Writer) error {
		earlier, err := readSmallFile(e.stage.finalPath(out.name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		digests := map[string]string{}
		for line := range strings.Lines(string(earlier)) {
			digest, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
			name = strings.TrimLeft(name, " *")
			if len(digest) == 2*sha256.Size && name != "" && name != out.name && exists(e.stage.finalPath(name)) {
				digests[name] = digest
			}
		}
		for _, artifact := range artifacts {
			if artifact.SHA256 != "" {
				digests[filepath.Base(artifact.Path)] = artifact.SHA256
			}
		}
		for _, name := range slices.Sorted(maps.Keys(digests)) {
			if _, err := fmt.Fprintf(w, "%s  %s\n", digests[name], name); err != nil {
				return err
			}
		}
		return nil
	}
	return out
}
