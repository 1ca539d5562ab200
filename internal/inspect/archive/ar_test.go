package archive

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

var (
	arObjects = []string{"a.o", "fifteen-chars.o", "sub/a-name-of-more-than-sixteen-bytes.o"}
	arMakers  = []string{
		"ar rcs", "ar rcsT", "llvm-ar rcs", "llvm-ar rcs --thin", "llvm-ar rcs --format=bsd", "llvm-ar rcs --format=darwin",
		"SYM64_THRESHOLD=0 llvm-ar rcs", "SYM64_THRESHOLD=0 llvm-ar rcs --format=darwin",
	}
)

func compileObjects(t testing.TB) *testkit.Workspace {
	w := testkit.New(t, "gcc", "ar", "llvm-ar")
	for i, name := range arObjects {
		w.Write(name+".c", fmt.Sprintf("int data%d = 1; static int hidden; int absent(void); int code%[1]d(void) { return absent() + hidden; }", i))
		w.Sh("gcc -c -o " + name + " " + name + ".c")
	}
	w.Write("odd", "seven b")
	return w
}

func buildAr(w *testkit.Workspace, maker string) []byte {
	w.Sh("rm -f lib.a; " + maker + " lib.a odd " + strings.Join(arObjects, " "))
	return w.Read("lib.a")
}

func memberData(w *testkit.Workspace, archive []byte, member Member) []byte {
	if member.External {
		archive = w.Read(member.Name)
	}
	return archive[member.Offset:][:member.Size]
}

func TestArFlavours(t *testing.T) {
	w := compileObjects(t)
	for _, maker := range arMakers {
		t.Run(maker, func(t *testing.T) {
			data := buildAr(w, maker)
			members, err := ReadAr(bytes.NewReader(data), int64(len(data)))
			files := append([]string{"odd"}, arObjects...)
			if err != nil || len(members) != len(files) || !IsAr(data[:8]) {
				t.Fatalf("got %v, %v", members, err)
			}
			thin := strings.HasSuffix(maker, "T") || strings.HasSuffix(maker, "thin")
			for i, member := range members {
				name, got := files[i], memberData(w, data, member)
				if !thin {
					name = path.Base(name)
				}
				if strings.Contains(maker, "darwin") { // which counts its padding as data
					got = bytes.TrimRight(got, "\n")
				}
				if member.Name != name || member.External != thin || !bytes.Equal(got, w.Read(files[i])) {
					t.Errorf("%s became %+v", files[i], member)
				}
			}
			symbols, err := ArIndex(bytes.NewReader(data), int64(len(data)))
			if slices.Sort(symbols); err != nil || strings.Join(symbols, " ") != "code0 code1 code2 data0 data1 data2" {
				t.Errorf("got %q, %v", symbols, err)
			}
		})
	}
}

func TestThinArchiveOfAnArchive(t *testing.T) {
	w := compileObjects(t)
	w.Sh("ar rcs inner.a " + strings.Join(arObjects, " ") + "; ar rcsT outer.a inner.a")
	data := w.Read("outer.a")
	members, err := ReadAr(bytes.NewReader(data), int64(len(data)))
	if err != nil || len(members) != len(arObjects) {
		t.Fatalf("got %v, %v", members, err)
	}
	for i, member := range members {
		if !bytes.Equal(memberData(w, data, member), w.Read(arObjects[i])) {
			t.Errorf("%s became %+v", arObjects[i], member)
		}
	}
}

func arMember(name, data string) string {
	return fmt.Sprintf("%-48s%-10d`\n%s%s", name, len(data), data, "\n"[:len(data)%2])
}

func TestArIndexVariants(t *testing.T) {
	for want, members := range map[string][]string{
		"":    {"", arMember("a.o/", "text")},
		"big": {arMember("__.SYMDEF SORTED", "\x00\x00\x00\x08"+"\x00\x00\x00\x00\x00\x00\x00\x00"+"\x00\x00\x00\x04big\x00")},
	} {
		for _, member := range members {
			r := strings.NewReader(arMagic + member)
			if symbols, err := ArIndex(r, r.Size()); err != nil || strings.Join(symbols, " ") != want {
				t.Errorf("%q: got %q, %v", member, symbols, err)
			}
		}
	}
}

func TestDamagedArIsRefused(t *testing.T) {
	for want, data := range map[string]string{
		"not an ar archive":            "!<arch",
		"byte 8: the data ends":        arMagic + arMember("a.o/", "text")[:62],
		"byte 72: the data ends":       arMagic + arMember("a.o/", "text") + "b.o/",
		"its header is damaged":        arMagic + strings.Replace(arMember("a.o/", "text"), "4 ", "-4", 1),
		"is not in the name table":     arMagic + arMember("//", "a.o/\n") + arMember("/6", ""),
		"the length of its name is":    arMagic + arMember("#1/5", "text"),
		"the length of a name exceeds": arMagic + arMember("//", strings.Repeat("n", 5000)) + arMember("/0", ""),
	} {
		_, err := ReadAr(strings.NewReader(data), int64(len(data)))
		expectError(t, err, want)
	}
	for _, index := range []string{
		arMember("/", "\x00"), arMember("/", "\xff\xff\xff\xff"), arMember("/", "\x00\x00\x00\x01\x00\x00\x00\x00unended"),
		arMember("/SYM64/", strings.Repeat("\xff", 16)), arMember("__.SYMDEF", "\x08\x00\x00\x00\x09\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00a\x00"),
	} {
		r := strings.NewReader(arMagic + index)
		_, err := ArIndex(r, r.Size())
		expectError(t, err, "the symbol index is damaged")
	}
	_, err := ArIndex(strings.NewReader(fmt.Sprintf("%s%-48s%-10d`\n", arMagic, "/", 1<<30)), 2<<30)
	expectError(t, err, "the size of the symbol index exceeds the limit of 128 MiB")
}
