package vfs_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func randomPath(random *rand.Rand) string {
	parts := []string{"a", "a", "b", "b", "c", "c", "absent", "..", ".", ""}
	name := parts[random.IntN(len(parts)-1)]
	for range random.IntN(3) {
		name += "/" + parts[random.IntN(len(parts))]
	}
	if random.IntN(4) == 0 {
		return "/" + name
	}
	return name
}

func randomEntries(random *rand.Rand, dir string) (entries []string) {
	for _, base := range []string{"a", "b", "c"} {
		switch name := path.Join(dir, base); {
		case random.IntN(2) == 0 && strings.Count(name, "/") < 2:
			entries = append(append(entries, name+"/"), randomEntries(random, name)...)
		case random.IntN(4) == 0:
			entries = append(entries, name+" = text")
		default:
			entries = append(entries, name+" -> "+randomPath(random))
		}
	}
	return entries
}

func chainOfLinks(length int, end string) (entries []string) {
	for i := 1; i <= length; i++ {
		entries = append(entries, fmt.Sprintf("l%d -> %s", i, end))
		end = fmt.Sprintf("l%d", i)
	}
	return entries
}

// kernelResolve asks Linux where a name leads for a process confined to dir.
func kernelResolve(t *testing.T, dir *os.File, name string) (string, error) {
	fd, err := unix.Openat2(int(dir.Fd()), name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
	switch {
	case errors.Is(err, unix.EAGAIN): // something was renamed meanwhile, anywhere
		return kernelResolve(t, dir, name)
	case errors.Is(err, unix.ENOSYS):
		testkit.Unavailable(t, "the kernel lacks openat2")
	case err != nil:
		return "", err
	}
	real, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", fd))
	must(t, errors.Join(err, unix.Close(fd)))
	return path.Join("/", strings.TrimPrefix(real, dir.Name())), nil
}

// compareWithKernel returns how often each error, nil included, was the answer.
func compareWithKernel(t *testing.T, entries, names []string) map[error]int {
	t.Helper()
	tree, where := treeOf(t, entries...), testkit.New(t).Path("root")
	must(t, tree.WriteDir(t.Context(), where, time.Time{}))
	dir, err := os.Open(where)
	must(t, err)
	defer dir.Close()
	roots, answers := []*vfs.Root{vfs.NewRoot(tree), vfs.NewRoot(vfs.Dir(where))}, map[error]int{}
	for _, name := range names {
		want, wantErr := kernelResolve(t, dir, name)
		answers[wantErr]++
		for _, root := range roots {
			if got, err := root.Resolve(name); got.Path != want || !errors.Is(err, wantErr) {
				t.Fatalf("%.200s in %T: got %.200q, %v; the kernel says %.200q, %v\n%.200q", name, root.FS(), got.Path, err, want, wantErr, entries)
			}
		}
	}
	return answers
}

func TestResolveAgreesWithKernelOnRandomLinks(t *testing.T) {
	total := map[error]int{}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var names []string
		for range 100 {
			names = append(names, "/"+randomPath(random)+"/"+randomPath(random), "/"+randomPath(random))
		}
		for err, count := range compareWithKernel(t, randomEntries(random, "."), names) {
			total[err] += count
		}
	}
	for _, err := range []error{nil, unix.ELOOP, unix.ENOTDIR, unix.ENOENT} {
		if total[err] < 20 {
			t.Errorf("only %d paths gave %v", total[err], err)
		}
	}
}

func TestLinksAreCountedAsTheKernelDoes(t *testing.T) {
	names := []string{"/l20/l20", "/l20/l21", "/l21/l20/absent", "/l20/l20/absent"}
	for i := 1; i <= 45; i++ {
		names = append(names, fmt.Sprintf("/l%d", i))
	}
	for _, end := range []string{".", "absent"} {
		for range 2 { // what was asked before must not matter
			compareWithKernel(t, chainOfLinks(45, end), names)
			slices.Reverse(names)
		}
	}
}

func TestPathLengthIsLimitedAsTheKernelDoes(t *testing.T) {
	dir := strings.Repeat("d", 200)
	entries := []string{dir + "/file = text", dir + "/link -> " + strings.Repeat("./", 2000) + "file"}
	compareWithKernel(t, entries, []string{"/" + dir + "/link", strings.Repeat("/", 4095), strings.Repeat("/", 4096)})
}
