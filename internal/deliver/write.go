package deliver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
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

func (r *Release) write(ctx context.Context, batch *publish.Batch, progress func(int64)) ([]Artifact, error) {
	defer batch.Close()
	dir := r.job.OutputDir()
	if err := batch.MakeDirs(dir); err != nil {
		return nil, fmt.Errorf("cannot write to the output directory %s: %w", dir, vfs.Cause(err))
	}
	out := format.Output{Progress: progress, Pool: compress.NewPool()}
	written, err := r.storeAll(ctx, batch, out)
	if err := errors.Join(err, out.Pool.Close()); err != nil {
		return nil, err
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
		checksums, err := r.store(ctx, batch, r.checksums(written), out)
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

// storeAll writes several artifacts at once. The pool compresses for all of them,
// but each has hashing to do that only one core can.
func (r *Release) storeAll(ctx context.Context, batch *publish.Batch, out format.Output) ([]Artifact, error) {
	if err := r.shareCompression(batch, out.Pool); err != nil {
		return nil, fmt.Errorf("cannot write to the output directory %s: %w", r.job.OutputDir(), vfs.Cause(err))
	}
	// Callers need not expect calls from several goroutines.
	var reporting sync.Mutex
	progress := out.Progress
	out.Progress = func(bytes int64) {
		reporting.Lock()
		defer reporting.Unlock()
		progress(bytes)
	}
	const maxAtOnce = 3
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxAtOnce)
	written := make([]Artifact, len(r.items))
	for i, it := range r.items {
		group.Go(func() (err error) {
			written[i], err = r.store(ctx, batch, it, out)
			if errors.Is(err, compress.ErrAbandoned) {
				return nil // the artifact that failed first gives the cause
			}
			return err
		})
	}
	return written, group.Wait()
}

// shareCompression has the pool keep what more than one format will ask for.
func (r *Release) shareCompression(batch *publish.Batch, pool *compress.Pool) error {
	firstUser := map[compress.Setting]string{}
	for _, it := range r.items {
		firstUser[it.Compression] = cmp.Or(firstUser[it.Compression], it.kind)
		if firstUser[it.Compression] == it.kind {
			continue
		}
		dir, err := batch.TempDir(r.job.OutputPath(it.Name))
		if err != nil {
			return err
		}
		if err := pool.Share(it.Compression, dir); err != nil {
			return err
		}
	}
	return nil
}

func (r *Release) store(ctx context.Context, batch *publish.Batch, it item, out format.Output) (Artifact, error) {
	artifact := Artifact{Path: r.job.OutputPath(it.Name), Format: it.kind}
	if it.Write == nil {
		for _, node := range it.Files.All() {
			if node.Content != nil {
				artifact.Size += node.Size()
			}
		}
		defer out.Progress(artifact.Size)
		return artifact, batch.Add(artifact.Path, func(path string) error { return it.Files.WriteDir(ctx, path, r.job.Time) })
	}
	hash := sha256.New()
	err := batch.AddFile(artifact.Path, 0o644, func(file *os.File) (err error) {
		out.Writer, out.TempDir = io.MultiWriter(file, hash), filepath.Dir(file.Name())
		artifact.Size, err = out.Fill(ctx, it.Write)
		return err
	})
	artifact.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return artifact, err
}
