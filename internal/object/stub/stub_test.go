package stub_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/stub"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCheckedInCodeIsBuiltFromTheSource(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "clang-14", "ld.lld-14")
	script, err := filepath.Abs("src/build")
	must(t, err)
	w.Sh("sh '" + script + "' .")
	for _, name := range []string{"amd64.bin", "arm64.bin"} {
		checkedIn, err := os.ReadFile(name)
		must(t, err)
		if !bytes.Equal(checkedIn, w.Read(name)) {
			t.Errorf("%s is not what the source compiles to; run go generate", name)
		}
	}
}

func sample() *stub.Stub {
	return &stub.Stub{
		Config: stub.Config{
			Depth: 1,
			Glibc: &stub.Glibc{Release: 36, Dir: "lib/app/portable/glibc", Loader: "ld-linux-x86-64.so.2", DefaultDirs: []string{"/lib64", "/usr/lib64"}},
			Libraries: []stub.Library{
				{Soname: "libX11.so.6", Dir: "lib/app/portable/libX11"},
				{Soname: "libstdc++.so.6", Dir: "lib/app/portable/libstdc++", Versions: []string{"CXXABI_1.3.13", "GLIBCXX_3.4.30"}},
			},
			Variables: []stub.Variable{
				{Name: "_CONV_PATH", Source: "GCONV_PATH", Value: "{root}/lib/app/portable/glibc/gconv", Mode: stub.Prepend, When: stub.WithOwnGlibc},
				{Name: "EMPTY", Source: "EMPTY", Mode: stub.Override, When: stub.Always},
			},
		},
		Program: stub.Program{
			Address: 0x5000, Entry: 0x1040, Interpreter: "/lib64/ld-linux-x86-64.so.2", DisplacedIndex: 1,
			Displaced:    elf.ProgHeader{Type: elf.PT_INTERP, Flags: elf.PF_R, Off: 0x318, Vaddr: 0x318, Paddr: 0x318, Filesz: 28, Memsz: 28, Align: 1},
			BorrowedTags: [2]elf.DynTag{elf.DT_SYMENT, elf.DT_VERNEEDNUM},
		},
	}
}

// storedSample is a stub of version 1 with its code left out.
const storedSample = "../../../testdata/formats/stub-v1.bin"

func TestStoredSampleIsRead(t *testing.T) {
	stored, err := os.ReadFile(storedSample)
	must(t, err)
	got, err := stub.Decode(stored)
	if err != nil || !reflect.DeepEqual(got, sample()) {
		t.Errorf("got %+v, %v", got, err)
	}

	binary.LittleEndian.PutUint32(stored[stub.EntryOffset:], 2)
	if _, err := stub.Decode(stored); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer version: %v", err)
	}
}

func TestWhatTheCodeWouldMisreadIsRefused(t *testing.T) {
	for name, damage := range map[string]func(*stub.Stub){
		"negative depth":          func(s *stub.Stub) { s.Depth = -1 },
		"NUL in the interpreter":  func(s *stub.Stub) { s.Interpreter += "\x00" },
		"libraries without glibc": func(s *stub.Stub) { s.Glibc = nil },
		"glibc without a hook":    func(s *stub.Stub) { s.BorrowedTags = [2]elf.DynTag{} },
		"no release":              func(s *stub.Stub) { s.Glibc.Release = 0 },
		"colon in a directory":    func(s *stub.Stub) { s.Glibc.Dir = "a:b" },
		"directory outside":       func(s *stub.Stub) { s.Libraries[0].Dir = "../a" },
		"colon in a version":      func(s *stub.Stub) { s.Libraries[1].Versions[0] = "a:b" },
		"empty default directory": func(s *stub.Stub) { s.Glibc.DefaultDirs[0] = "" },
		"NUL in a value":          func(s *stub.Stub) { s.Variables[0].Value = "\x00" },
		"no source":               func(s *stub.Stub) { s.Variables[0].Source = "" },
		"no mode":                 func(s *stub.Stub) { s.Variables[0].Mode = 0 },
	} {
		s := sample()
		damage(s)
		if _, err := s.Encode(elf.EM_X86_64); err == nil {
			t.Errorf("%s: it was encoded", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	stored, err := os.ReadFile(storedSample)
	must(f, err)
	for size := range len(stored) + 1 {
		f.Add(stored[:size])
	}
	f.Fuzz(func(t *testing.T, segment []byte) {
		decoded, err := stub.Decode(segment)
		if err != nil || len(segment) > stub.SizeLimit/2 {
			return
		}
		encoded, err := decoded.Encode(elf.EM_AARCH64)
		must(t, err)
		if again, err := stub.Decode(encoded); err != nil || !reflect.DeepEqual(again, decoded) {
			t.Fatalf("%+v reads back as %+v, %v", decoded, again, err)
		}
	})
}
