package deliver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format"
)

// Artifact is a file or directory that was written.
type Artifact struct {
	Path string `json:"path"`
	// Format is a manifest.Format, "debug", "extra" or "checksums".
	Format string `json:"format"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256,omitempty"` // a directory has none
}

// Write stores the artifacts in the output directory, and returns them with the
// checksums file last. If it fails or ctx ends, it leaves the directory as it
// was. progress is told of the files' bytes, once for each artifact.
func (r *Release) Write(ctx context.Context, progress func(bytes int64)) ([]Artifact, error) {
	// The heap is mostly compressors' buffers, which cost the collector nothing
	// to scan, and by default it would let garbage grow to match them.
	const gcPercent = 25
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	return r.write(ctx, new(publish.Batch), progress)
}

func (r *Release) write(ctx context.Context, batch *publish.Batch, progress func(int64)) (written []Artifact, _ error) {
	defer batch.Close()
	dir := r.job.OutputDir()
	if err := batch.MakeDirs(dir); err != nil {
		return nil, fmt.Errorf("cannot write to the output directory %s: %w", dir, vfs.Cause(err))
	}
	// Each compressor is parallel by itself, and one at a time bounds memory.
	for _, it := range r.items {
		artifact, err := r.store(ctx, batch, it, progress)
		if err != nil {
			return nil, err
		}
		written = append(written, artifact)
	}
	if r.hasFiles {
		// Two runs must not update one list at once. A lock that cannot be had is done without.
		if lock, err := os.Open(dir); err == nil {
			defer lock.Close()
			patience, cancel := context.WithTimeout(ctx, 10*time.Second)
			_ = publish.Lock(patience, lock, func() {})
			cancel()
		}
		// Added last, the list appears first. So it fails until all that it lists is new.
		checksums, err := r.store(ctx, batch, r.checksums(written), progress)
		if err != nil {
			return nil, err
		}
		written = append(written, checksums)
	}
	if err := r.checkOutput(); err != nil {
		return nil, err
	}
	if err := batch.Commit(ctx); err != nil {
		return nil, err
	}
	return written, nil
}

func (r *Release) store(ctx context.Context, batch *publish.Batch, it item, progress func(int64)) (Artifact, error) {
	artifact := Artifact{Path: r.job.OutputPath(it.Name), Format: it.kind}
	if it.Write == nil {
		for _, node := range it.Files.All() {
			if node.Content != nil {
				artifact.Size += node.Size()
			}
		}
		defer progress(artifact.Size)
		return artifact, batch.Add(artifact.Path, func(path string) error { return it.Files.WriteDir(ctx, path, r.job.Time) })
	}
	hash := sha256.New()
	err := batch.AddFile(artifact.Path, 0o644, func(file *os.File) (err error) {
		out := format.Output{Writer: io.MultiWriter(file, hash), TempDir: filepath.Dir(file.Name()), Progress: progress}
		artifact.Size, err = out.Fill(ctx, it.Write)
		return err
	})
	artifact.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return artifact, err
}
