package elfpatch_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bundle/bundle/elfpatch"
)

func open(t testing.TB, data []byte) *elfpatch.File {
	t.Helper()
	file, err := elfpatch.NewFile(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	return file
}

// searchPath leads, by its last entry, to a directory with a name of n bytes.
func searchPath(n int) []string {
	return []string{"/not/there" + strings.Repeat("x", n), "$ORIGIN/" + strings.Repeat("d", n)}
}

func setRunPath(n int) edit {
	return func(l *elfpatch.Linkage) { l.RunPath, l.RPath = searchPath(n), nil }
}

func setRPath(n int) edit {
	return func(l *elfpatch.Linkage) { l.RunPath, l.RPath = nil, searchPath(n) }
}

func setBothPaths(n int) edit {
	return func(l *elfpatch.Linkage) { l.RunPath, l.RPath = searchPath(n), []string{"/ignored"} }
}

func removePaths(l *elfpatch.Linkage) { l.RunPath, l.RPath = nil, nil }

// renameLibraries keeps the first four letters of libgreet and libbase.
func renameLibraries(n int) edit {
	rename := func(name *string) {
		if strings.HasPrefix(*name, "libg") || strings.HasPrefix(*name, "libb") {
			*name = (*name)[:4] + strings.Repeat("n", n)
		}
	}
	return func(l *elfpatch.Linkage) {
		rename(&l.Soname)
		for i := range l.Needed {
			rename(&l.Needed[i])
		}
	}
}

// toggleSoname takes the library's soname away, and gives the program one.
func toggleSoname(l *elfpatch.Linkage) {
	if l.Soname == "" {
		l.Soname = "a-new-soname"
	} else {
		l.Soname = ""
	}
}

func setInterpreter(n int) edit {
	return func(l *elfpatch.Linkage) {
		if l.Interpreter != "" {
			l.Interpreter = strings.Repeat("i", n)
		}
	}
}

func together(edits ...edit) edit {
	return func(l *elfpatch.Linkage) {
		for _, change := range edits {
			change(l)
		}
	}
}

func TestProgramsRunAfterPatchingAndStripping(t *testing.T) {
	t.Parallel()
	scenarios := []struct {
		name  string
		edits []edit
	}{
		{"add RUNPATH", []edit{setRunPath(150)}},
		{"grow RUNPATH, then shorten it", []edit{setRunPath(9), setRunPath(200), setRunPath(3)}},
		{"grow RPATH", []edit{setRPath(9), setRPath(200)}},
		{"remove both paths, shorten names", []edit{setBothPaths(9), together(removePaths, renameLibraries(1), setInterpreter(2))}},
		{"lengthen the interpreter", []edit{setInterpreter(200)}},
		{"everything at once", []edit{together(setBothPaths(99), renameLibraries(60), setInterpreter(99))}},
	}
	for _, f := range fixtures() {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			b := f.build(t)
			for _, s := range scenarios {
				t.Run(s.name, func(t *testing.T) {
					r := b.trial(t)
					for _, change := range s.edits {
						r.patch(program, change)
						r.patch(library, change)
					}
					r.checkWithEveryStripper()
				})
			}
			t.Run("random edits", func(t *testing.T) { editAtRandom(t, b, 1) })
		})
	}
}

// editAtRandom checks that a program runs after any sequence of edits, with
// strip tools among them.
func editAtRandom(t *testing.T, b *build, seed uint64) {
	const steps = 12
	var stream uint64
	for _, letter := range b.name {
		stream = stream*31 + uint64(letter)
	}
	random := rand.New(rand.NewPCG(seed, stream))
	r := b.trial(t)
	for range steps {
		n := 1 + random.IntN(1+random.IntN(100)) // musl opens no path longer than 511 bytes
		edits := []edit{setRunPath(n), setRPath(n), setBothPaths(n), removePaths, renameLibraries(n), toggleSoname, setInterpreter(n)}
		first, second := random.IntN(len(edits)), random.IntN(len(edits))
		t.Logf("edits %d and %d with length %d", first, second, n)
		r.patch(program, together(edits[first], edits[second]))
		r.patch(library, together(edits[first], edits[second]))
		if tools := b.strippers(); random.IntN(4) == 0 {
			tool := tools[random.IntN(len(tools))]
			t.Log(tool)
			r.Sh(fmt.Sprint(tool, " prog ", library))
		}
		if _, command := r.install(); r.Sh(command) != greeting {
			t.Fatal("the program no longer prints its greeting")
		}
	}
}
