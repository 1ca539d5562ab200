package linkcheck

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

const source = `int needed(void), optional(void) __attribute__((weak));
static int local(void) { return 1; }
int given(void) { return needed() + optional() + local(); }`

var compilers = []string{"gcc", "i686-linux-gnu-gcc", "s390x-linux-gnu-gcc"}

func compile(t testing.TB, compiler string) []byte {
	w := testkit.New(t, compiler)
	w.Write("a.c", source)
	w.Sh(compiler + " -c -fno-pic a.c")
	return w.Read("a.o")
}

func readBytes(object []byte) (*Library, error) {
	l := &Library{defined: map[string]bool{}, users: map[string]string{}}
	return l, l.readObject(io.NewSectionReader(bytes.NewReader(object), 0, int64(len(object))), "a.o")
}

func TestObjectsOfEveryClassAndByteOrder(t *testing.T) {
	for _, compiler := range compilers {
		l, err := readBytes(compile(t, compiler))
		if err != nil || !maps.Equal(l.defined, map[string]bool{"given": true}) || !maps.Equal(l.users, map[string]string{"needed": "a.o"}) {
			t.Errorf("%s: it defines %v and needs %v: %v", compiler, l.defined, l.users, err)
		}
	}
}

func TestObjectWithMoreSectionsThanItsHeaderCounts(t *testing.T) {
	w := testkit.New(t, "as")
	w.Sh(`(seq -f '.section .s%g' 66000; echo '.globl last; last: .dc.a needed') | as -o a.o`)
	if l, err := readBytes(w.Read("a.o")); err != nil || !l.defined["last"] || l.users["needed"] == "" {
		t.Errorf("it defines %v and needs %v: %v", l.defined, l.users, err)
	}
}

func TestOverlappingNamesAreRefused(t *testing.T) {
	w := testkit.New(t, "as")
	w.Sh(`seq -f '.globl name%g' 2000 | as -o a.o`)
	object := w.Read("a.o")
	names := object[bytes.Index(object, []byte("name1\x00")):bytes.Index(object, []byte("name2000\x00"))]
	copy(names, bytes.Repeat([]byte("x"), len(names)))
	if _, err := readBytes(object); err == nil || !strings.Contains(err.Error(), "names of its symbols") {
		t.Errorf("got %v", err)
	}
}

func TestPCVariablesStayInProportion(t *testing.T) {
	w, text := testkit.New(t), "v0=-lx\n"
	for i := range 60 {
		text += fmt.Sprintf("v%d=${v%d} ${v%[2]d}\n", i+1, i)
	}
	w.Write("bomb.pc", text+"Libs: ${v60}\n")
	w.Write("plain.pc", "dir=${pcfiledir}/lib\nLibs: -L${dir} \\\n -la # -lb\nLibs.private: -lc\nRequires: d >= 1, e\n")
	root := vfs.NewRoot(vfs.Dir(w.Dir))
	if size := len(readPC(place{root, "/bomb.pc"})["libs"]); size > maxPCSize {
		t.Errorf("it expands to %d bytes", size)
	}
	pc := readPC(place{root, "/plain.pc"})
	if !slices.Equal(pc.flags(), []string{"-L//lib", "-la", "-lc"}) || !slices.Equal(pc.requires(), []string{"d", "e"}) {
		t.Errorf("got %q and %q", pc.flags(), pc.requires())
	}
}

func FuzzObject(f *testing.F) {
	for _, compiler := range compilers {
		f.Add(compile(f, compiler))
	}
	f.Fuzz(func(t *testing.T, object []byte) {
		l, _ := readBytes(object)
		for name := range l.users {
			if !bytes.Contains(object, []byte(name)) {
				t.Errorf("%q is no string of the file", name)
			}
		}
	})
}
