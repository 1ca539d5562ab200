package machopatch_test

import (
	"bytes"
	"debug/macho"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
	"github.com/bundle/bundle/machopatch"
)

// An edit changes one slice's linkage.
type edit func(*machopatch.Linkage)

func addRPath(path string) edit {
	return func(l *machopatch.Linkage) { l.RPaths = append(l.RPaths, path) }
}

func tryPatch(data []byte, change edit) ([]byte, *machopatch.Patch, error) {
	original := bytes.NewReader(data)
	f, err := machopatch.NewFile(original, original.Size())
	if err != nil {
		return nil, nil, err
	}
	want := f.Linkage()
	for i := range want {
		change(&want[i])
	}
	p, err := f.Patch(want)
	if err != nil {
		return nil, nil, err
	}
	result, err := io.ReadAll(p.Apply(original))
	return result, p, err
}

// patch writes the edited form of a file to "out".
func patch(t *testing.T, w *machotest.Workspace, name string, change edit) *machopatch.Patch {
	t.Helper()
	data := w.Read(name)
	result, p, err := tryPatch(data, change)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(data, w.Read(name)) {
		t.Fatal("the source was written to")
	}
	w.Write("out", string(result))
	return p
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func signatureOf(t *testing.T, data []byte) machotest.Signature {
	t.Helper()
	s, err := machotest.CheckSignature(data)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

var linkCommand = regexp.MustCompile(`(?s)cmd LC_(RPATH|\w+_DYLIB)\n.*`)

// linkCommands returns otool's account of the dylib and rpath commands.
func linkCommands(w *machotest.Workspace, name string) (commands []string) {
	for command := range strings.SplitSeq(w.Sh("llvm-otool-14 -l "+name), "Load command") {
		if text := linkCommand.FindString(command); text != "" {
			commands = append(commands, strings.Join(strings.Fields(text), " "))
		}
	}
	return commands
}

// checkIntact checks a thin result against its original: the same sections,
// symbols and kind of signature.
func checkIntact(t *testing.T, w *machotest.Workspace, name, result string) {
	t.Helper()
	before, after := w.Read(name), w.Read(result)
	f, err := macho.NewFile(bytes.NewReader(before))
	if err != nil {
		t.Fatal(err)
	}
	start, end := f.Section("__text").Offset, uint32(0)
	for _, load := range f.Loads {
		if raw := load.Raw(); macho.LoadCmd(f.ByteOrder.Uint32(raw)) == macho.LoadCmdSymtab {
			end = f.ByteOrder.Uint32(raw[16:]) + f.ByteOrder.Uint32(raw[20:])
		}
	}
	if start >= end || !bytes.Equal(before[start:end], after[start:end]) {
		t.Error("the content between the first section and the end of the symbols differs")
	}
	if old, err := machotest.CheckSignature(before); err == nil {
		equal(t, "signature", signatureOf(t, after), old)
	} else if f.Cpu == macho.CpuArm64 {
		signatureOf(t, after)
	} else {
		equal(t, "size of an unsigned file", len(after), len(before))
	}
}
