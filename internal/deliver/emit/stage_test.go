package emit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// faultyDisk calls fault in place of one operation, counted from 1.
type faultyDisk struct {
	hostDisk
	countdown atomic.Int64
	fault     func() error
}

func (d *faultyDisk) attempt(operation func() error) error {
	if d.countdown.Add(-1) == 0 {
		if err := d.fault(); err != nil {
			return err
		}
	}
	return operation()
}

func attempt[T any](d *faultyDisk, operation func() (T, error)) (result T, err error) {
	err = d.attempt(func() error { result, err = operation(); return err })
	return result, err
}

func (d *faultyDisk) Mkdir(name string) error {
	return d.attempt(func() error { return d.hostDisk.Mkdir(name) })
}

func (d *faultyDisk) MkdirTemp(dir, prefix string) (string, error) {
	return attempt(d, func() (string, error) { return d.hostDisk.MkdirTemp(dir, prefix) })
}

func (d *faultyDisk) Link(from, to string) error {
	return d.attempt(func() error { return d.hostDisk.Link(from, to) })
}

func (d *faultyDisk) Rename(from, to string) error {
	return d.attempt(func() error { return d.hostDisk.Rename(from, to) })
}

func (d *faultyDisk) Create(name string) (file, error) {
	f, err := attempt(d, func() (file, error) { return d.hostDisk.Create(name) })
	return faultyFile{f, faultySource{f, d}}, err
}

type faultySource struct {
	vfs.File
	disk *faultyDisk
}

func (f faultySource) ReadAt(p []byte, offset int64) (int, error) {
	return attempt(f.disk, func() (int, error) { return f.File.ReadAt(p, offset) })
}

func (f faultySource) Close() error {
	err := f.File.Close()
	return f.disk.attempt(func() error { return err })
}

type faultyFile struct {
	writer file
	faultySource
}

func (f faultyFile) Write(p []byte) (int, error) {
	return attempt(f.disk, func() (int, error) { return f.writer.Write(p) })
}

func (d *faultyDisk) source(content *vfs.Content) *vfs.Content {
	return &vfs.Content{Size: content.Size, Open: func() (vfs.File, error) {
		f, err := attempt(d, content.Open)
		return faultySource{f, d}, err
	}}
}

func snapshot(t *testing.T, dir string) string {
	var out strings.Builder
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		data, _ := os.ReadFile(name)
		fmt.Fprintf(&out, "%s %v %x\n", strings.TrimPrefix(name, dir), entry.Type(), data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Each run must leave everything as it was, or else as a run without a fault does.
func TestEveryFailureLeavesNoTrace(t *testing.T) {
	for _, c := range []struct{ earlier, cancel bool }{{false, false}, {true, false}, {true, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			w := testkit.New(t)
			w.Sh("mkdir tmp")
			t.Setenv("TMPDIR", w.Path("tmp"))
			run := func(ctx context.Context, d *faultyDisk, content string) error {
				program := regular(0o755, content)
				program.Content = d.source(program.Content)
				job := newJob(t, w, nodes{"bin/demo": program, "share/bundle/demo.json": regular(0o644, "{}")}, allFormats...)
				job.Manifest.Output, job.Extras = "new/dist", map[string][]byte{content: nil}
				_, err := write(ctx, job, d)
				return err
			}
			reset := func() {
				err := os.RemoveAll(w.Path("new"))
				if c.earlier {
					err = errors.Join(err, run(t.Context(), new(faultyDisk), "earlier"))
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			reset()
			before, counter := snapshot(t, w.Dir), new(faultyDisk)
			if err := run(t.Context(), counter, "later"); err != nil {
				t.Fatal(err)
			}
			after, failures := snapshot(t, w.Dir), 0
			reset()
			for n := range -counter.countdown.Load() {
				ctx, cancel := context.WithCancelCause(t.Context())
				d := &faultyDisk{fault: func() error { return syscall.ENOSPC }}
				if d.countdown.Store(n + 1); c.cancel {
					d.fault = func() error { cancel(syscall.ENOSPC); return nil }
				}
				err := run(ctx, d, "later")
				cancel(nil)
				switch got := snapshot(t, w.Dir); {
				case err == nil && got == after:
					reset()
				case errors.Is(err, syscall.ENOSPC) && got == before && !strings.Contains(err.Error(), ".bundle-"):
					failures++
				default:
					t.Fatalf("operation %d: error %v, and left\n%s", n+1, err, w.Sh("find ."))
				}
			}
			if failures < 40 {
				t.Errorf("only %d runs failed", failures)
			}
		})
	}
}

// synctest fails if a goroutine outlives the function.
func TestAFullDiskStopsReadingAndEveryGoroutine(t *testing.T) {
	w, block := testkit.New(t), prose(1<<20)
	for _, format := range allFormats[:5] {
		synctest.Test(t, func(t *testing.T) {
			job := newJob(t, w, nodes{"endless": {Mode: 0o644, Content: vfs.Span(repeated(block), 0, 1<<31)}}, format)
			var consumed int64
			job.Progress = func(n int64) { consumed += n }
			d := &faultyDisk{fault: func() error { return syscall.ENOSPC }}
			d.countdown.Store(5)
			if _, err := write(t.Context(), job, d); !errors.Is(err, syscall.ENOSPC) || consumed == 0 || consumed > 128<<20 {
				t.Errorf("%s: error %v after %d bytes", format, err, consumed)
			}
		})
	}
}

// repeated is an endless file.
type repeated string

func (r repeated) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		n += copy(p[n:], r[(offset+int64(n))%int64(len(r)):])
	}
	return n, nil
}

func TestOnlyArtifactsAreReplaced(t *testing.T) {
	w := testkit.New(t)
	for _, c := range []struct{ theirs, want string }{
		{"dist/demo-1.0/main.c", "is not an earlier artifact"},
		{"dist/demo-1.0", "is not an earlier artifact"},
		{"dist/demo_1.0_linux_" + runtime.GOARCH + ".zip/notes", "a directory has that name"},
		{"dist/demo_1.0_checksums.txt/notes", "not a regular file"},
		{"dist", "cannot write to the output directory"},
	} {
		w.Write(c.theirs, "theirs")
		before := snapshot(t, w.Dir)
		_, err := Write(t.Context(), newJob(t, w, sample(), manifest.Zip, manifest.Dir))
		expectError(t, err, c.want)
		if snapshot(t, w.Dir) != before {
			t.Errorf("%s: something changed", c.theirs)
		}
		w.Sh("rm -r dist")
	}
	files := sample()
	files["locked"], files["locked/stale"] = &vfs.Node{Mode: fs.ModeDir | 0o555}, regular(0o444, "")
	mustWrite(t, newJob(t, w, files, manifest.Dir))
	mustWrite(t, newJob(t, w, sample(), manifest.Dir))
	expect(t, w, "cd dist; ls -A . demo-1.0 | xargs", ".: demo-1.0 demo-1.0: bin lib share")
}

func TestParallelRunsShareTheChecksums(t *testing.T) {
	w := testkit.New(t)
	var runs sync.WaitGroup
	for _, arch := range []string{"amd64", "arm64", "386", "arm", "s390x", "riscv64"} {
		job := newJob(t, w, sample(), manifest.TarGz)
		job.Arch = arch
		runs.Go(func() {
			if _, err := Write(t.Context(), job); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	expect(t, w, "cd dist; sha256sum -c *.txt | grep -c OK", "6")
}
