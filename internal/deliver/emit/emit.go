// Package emit writes finished trees as archives and packages. The same job
// gives the same bytes, and either all of its artifacts appear or none does.
package emit

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// Job is everything that one call of [Write] stores. Write changes none of it.
type Job struct {
	// Manifest has its Name, Version and Formats filled in. Its Contents are
	// already in the trees.
	Manifest *manifest.Manifest
	OS       string // "linux" or "darwin"
	Arch     string // as in Go, or "universal"
	// Tree is what archives and dir hold below NAME-VERSION/.
	Tree *vfs.Tree
	// Debug, if not nil, goes into a tarball of its own.
	Debug    *vfs.Tree
	Packages map[manifest.Format]Package
	// Extras are further small files for the output directory, by name.
	Extras map[string][]byte
	// Progress, if not nil, is told of the files' bytes as they are consumed,
	// once for each artifact, from any goroutine.
	Progress func(bytes int64)
}

// Package is what a deb or an rpm holds beyond the manifest's metadata.
type Package struct {
	Root *vfs.Tree // from "/"
	// These relations are in the format's syntax, and join the manifest's.
	Depends, Recommends, Suggests, Provides []string
	Shlibs                                  []string // the lines of a deb's shlibs file
	Ldconfig                                bool     // it has public libraries
}

// Artifact is a file or directory that was written.
type Artifact struct {
	Path string `json:"path"`
	// Format is a manifest.Format, "debug", "extra" or "checksums".
	Format string `json:"format"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256,omitempty"` // a directory has none
}

// Time returns the time of every entry: $SOURCE_DATE_EPOCH, or a fixed date.
func Time() (time.Time, error) {
	epoch := os.Getenv("SOURCE_DATE_EPOCH")
	if epoch == "" {
		return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC), nil
	}
	// rpm and zip store 32 bits.
	seconds, err := strconv.ParseUint(epoch, 10, 32)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH is %q, which is not a number of seconds between 1970 and 2106; correct or unset it", epoch)
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}

// Check reports what [Write] would refuse in a manifest, before any work is done.
func Check(m *manifest.Manifest) error {
	_, err := loadSettings(m)
	return err
}

// Write stores the job's artifacts in the manifest's output directory, and
// returns them with the checksums file last. If it fails or ctx ends, it leaves
// the directory as it was.
func Write(ctx context.Context, job *Job) ([]Artifact, error) {
	// The heap is mostly compressors' buffers, which cost the collector nothing
	// to scan, and by default it would let garbage grow to match them.
	const gcPercent = 25
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	return write(ctx, job, hostDisk{})
}

// An emitter is a job under way.
type emitter struct {
	*Job
	*settings
	stage *stage
}

// An output is an artifact to be written. A directory has no write function.
type output struct {
	name, format string
	write        func(context.Context, io.Writer) error
}

func write(ctx context.Context, job *Job, disk disk) (artifacts []Artifact, err error) {
	e := &emitter{Job: job}
	if e.settings, err = loadSettings(job.Manifest); err != nil {
		return nil, err
	}
	outputs, err := e.outputs()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	e.stage = &stage{disk: disk, dir: OutputDir(job.Manifest), fail: cancel}
	defer e.stage.cleanUp()
	if err := e.stage.open(); err != nil {
		return nil, err
	}
	for _, out := range outputs {
		if err := e.checkReplaceable(out); err != nil {
			return nil, err
		}
	}
	// Each compressor is parallel by itself, and one at a time bounds memory.
	for _, out := range outputs {
		artifact, err := e.store(ctx, out)
		if err != nil {
			return nil, err
		}
		artifacts = append(artifacts, artifact)
	}
	defer e.stage.lock(ctx)()
	if slices.ContainsFunc(artifacts, func(a Artifact) bool { return a.SHA256 != "" }) {
		checksums, err := e.store(ctx, e.checksums(artifacts))
		if err != nil {
			return nil, err
		}
		artifacts = append(artifacts, checksums)
	}
	if err := e.stage.publish(ctx); err != nil {
		return nil, err
	}
	return artifacts, nil
}

func (e *emitter) outputs() ([]output, error) {
	m := e.Manifest
	var outputs []output
	for _, format := range distinctFormats(m) {
		out := output{name: artifactName(m, format, e.OS, e.Arch), format: string(format)}
		if format.IsPackage() {
			if err := e.checkPackage(format); err != nil {
				return nil, err
			}
		}
		switch format {
		case manifest.TarGz, manifest.TarZst:
			out.write = e.tarball(format, topDir(m), e.Tree)
		case manifest.Zip:
			out.write = e.writeZip
		case manifest.Deb:
			out.write = e.writeDeb
		case manifest.RPM:
			out.write = e.writeRPM
		}
		outputs = append(outputs, out)
	}
	if e.Debug != nil {
		format := manifest.TarGz
		if slices.Contains(m.Formats, manifest.TarZst) {
			format = manifest.TarZst
		}
		outputs = append(outputs, output{artifactName(m, format, e.OS, e.Arch+"_debug"), "debug", e.tarball(format, "", e.Debug)})
	}
	for _, name := range slices.Sorted(maps.Keys(e.Extras)) {
		outputs = append(outputs, output{name, "extra", vfs.Bytes(e.Extras[name]).CopyTo})
	}
	return outputs, nil
}

func (e *emitter) store(ctx context.Context, out output) (Artifact, error) {
	artifact := Artifact{Path: e.stage.finalPath(out.name), Format: out.format}
	var err error
	if out.write == nil {
		artifact.Size, err = e.writeDir(ctx, e.stage.add(out.name))
	} else {
		artifact.Size, artifact.SHA256, err = e.stage.writeFile(ctx, out)
	}
	if err != nil {
		return artifact, e.stage.explain(out.name, err)
	}
	return artifact, nil
}

// copyContent writes a regular file's bytes to w.
func (e *emitter) copyContent(ctx context.Context, w io.Writer, node *vfs.Node) error {
	if e.Progress != nil {
		w = io.MultiWriter(w, progressWriter(e.Progress))
	}
	return node.Content.CopyTo(ctx, w)
}

type progressWriter func(bytes int64)

func (report progressWriter) Write(p []byte) (int, error) {
	report(int64(len(p)))
	return len(p), nil
}
