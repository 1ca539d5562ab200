package deliver

import (
	"cmp"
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

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/manifest"
)

// faults calls fault in place of one operation, counted from 1.
type faults struct {
	countdown atomic.Int64
	fault     func() error
}

func (f *faults) next() error {
	if f.countdown.Add(-1) == 0 {
		return f.fault()
	}
	return nil
}

type faultySource struct {
	vfs.File
	*faults
}

func (f faultySource) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.next(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f faultySource) Close() error { return cmp.Or(f.File.Close(), f.next()) }

func (f *faults) source(content *vfs.Content) *vfs.Content {
	return &vfs.Content{Size: content.Size, Open: func() (vfs.File, error) {
		file, err := content.Open()
		return faultySource{file, f}, cmp.Or(err, f.next())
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
			run := func(ctx context.Context, d *faults, content string) error {
				program := regular(0o755, content)
				program.Content = d.source(program.Content)
				job := newJob(t, w, withRecord(t, nodes{"bin/demo": program}), allFormats...)
				job.Request.Output, job.Request.SBOM = "new/dist", content == "later"
				_, err := mustPrepare(t, job).write(ctx, &publish.Batch{BeforeChange: d.next}, ignoreProgress)
				return err
			}
			reset := func() {
				err := os.RemoveAll(w.Path("new"))
				if c.earlier {
					err = errors.Join(err, run(t.Context(), new(faults), "earlier"))
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			reset()
			before, counter := snapshot(t, w.Dir), new(faults)
			if err := run(t.Context(), counter, "later"); err != nil {
				t.Fatal(err)
			}
			after, failures := snapshot(t, w.Dir), 0
			reset()
			for n := range -counter.countdown.Load() {
				ctx, cancel := context.WithCancelCause(t.Context())
				d := &faults{fault: func() error { return syscall.ENOSPC }}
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
			if failures < 25 {
				t.Errorf("only %d runs failed", failures)
			}
		})
	}
}

// synctest fails if a goroutine outlives the function.
func TestAFullDiskStopsReadingAndEveryGoroutine(t *testing.T) {
	w, block := testkit.New(t), prose(1<<20)
	for _, name := range allFormats[:5] {
		synctest.Test(t, func(t *testing.T) {
			job := newJob(t, w, nodes{"endless": {Mode: 0o644, Content: vfs.Span(repeated(block), 0, 1<<31)}}, name)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			var consumed int64
			out := format.Output{Writer: fullDisk{}, TempDir: w.Dir, Pool: compress.NewPool(), Progress: func(n int64) {
				consumed += n
				if name.IsPackage() && consumed > 4<<20 {
					cancel(syscall.ENOSPC) // as a failed write to the spooled payload does
				}
			}}
			if _, err := out.Fill(ctx, mustPrepare(t, job).items[0].Write); !errors.Is(err, syscall.ENOSPC) || consumed == 0 || consumed > 128<<20 {
				t.Errorf("%s: error %v after %d bytes", name, err, consumed)
			}
		})
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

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
		{"dist/demo_1.0_linux_" + runtime.GOARCH + ".zip/notes", "not a regular file"},
		{"dist/demo_1.0_checksums.txt/notes", "not a regular file"},
		{"dist", "not a directory"},
	} {
		w.Write(c.theirs, "theirs")
		before := snapshot(t, w.Dir)
		_, err := prepareAndWrite(t, newJob(t, w, sample(), manifest.Zip, manifest.Dir))
		expectError(t, err, c.want)
		if snapshot(t, w.Dir) != before {
			t.Errorf("%s: something changed", c.theirs)
		}
		w.Sh("rm -r dist")
	}
	files := sample()
	files["locked"], files["locked/stale"] = &vfs.Node{Mode: fs.ModeDir | 0o555}, regular(0o444, "")
	mustWrite(t, newJob(t, w, withRecord(t, files), manifest.Dir))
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
			if _, err := prepareAndWrite(t, job); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	expect(t, w, "cd dist; sha256sum -c *.txt | grep -c OK", "6")
}
