package elfpatch_test

import (
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/testkit"
)

// An edit turns a file's linkage into the wanted one.
type edit func(*elfpatch.Linkage)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patchFile writes an edited copy of from, which may be the same file as to.
func patchFile(from, to string, change edit) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	file, err := elfpatch.NewFile(source, info.Size())
	if err != nil {
		return err
	}
	want := file.Linkage()
	change(&want)
	patch, err := file.Patch(want)
	if err != nil {
		return err
	}
	return saveProgram(to, patch.Apply(source))
}

func saveProgram(path string, content io.Reader) error {
	// A child forked meanwhile would hold the file open for writing, and the
	// kernel refuses to run such a file.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	out, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close(), os.Rename(path+".new", path))
}

// numbers matches what a patch may change in a complaint that was there before.
var numbers = regexp.MustCompile(` *(0x[0-9a-f]+|\d+)`)

// complaints returns the kinds of fault that eu-elflint finds in a file.
func complaints(w *testkit.Workspace, path string) []string {
	output, _ := w.Try("eu-elflint --gnu-ld --quiet " + quote(path))
	lines := slices.Collect(strings.Lines(numbers.ReplaceAllString(output, " N")))
	slices.Sort(lines)
	return slices.Compact(lines)
}

func added(before, after []string) []string {
	return slices.DeleteFunc(slices.Clone(after), func(line string) bool { return slices.Contains(before, line) })
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
