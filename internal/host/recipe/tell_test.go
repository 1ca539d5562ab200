package recipe

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/vfs"
)

func variables(told *Instructions) (lines []string) {
	for _, v := range told.Variables {
		lines = append(lines, fmt.Sprint(v.Name, "=", v.Value, " ", v.Programs, v.PrivateIn))
	}
	return lines
}

func texts(files []Text) (lines []string) {
	for _, file := range files {
		lines = append(lines, file.Path+": "+string(file.Data))
	}
	return lines
}

func TestOnlyAnEmbeddingProgramGetsPythonHome(t *testing.T) {
	h := pythonHost(t)
	h.binary("p [1]/lib/libpython3.9.so.1.0", "ENV_PYTHONHOME")
	use := h.apply("python", "[]", "p [1]/bin/python3.9", "p [1]/lib/libpython3.9.so.1.0")
	interpreter := h.placed("p [1]/bin/python3.9", "lib/app/python-prefix/bin/python3.9")
	interpreter.Program = true
	library := h.placed("p [1]/lib/libpython3.9.so.1.0", "lib/app/libpython3.9.so.1.0", interpreter)
	expect(t, variables(tell(t, use, interpreter, library)))

	app := program("bin/app")
	plugin := &Binary{Path: "lib/app/plugin.so", LoadedBy: []*Binary{app}}
	library.LoadedBy = append(library.LoadedBy, plugin)
	expect(t, variables(tell(t, use, interpreter, library, plugin, app, program("bin/other"))),
		"PYTHONHOME={root}/lib/app/python-prefix [bin/app] [lib/app/libpython3.9.so.1.0]")

	library.LoadedBy = nil
	expect(t, tell(t, use, library).Unset, "PYTHONHOME={root}/lib/app/python-prefix")
}

func TestQtIsToldByAFileOnlyInThePrivateDirectory(t *testing.T) {
	h := newHost(t, "lib/libQt5Gui.so.5", "plugins/platforms/libqxcb.so")
	h.binary("lib/libQt5Core.so.5", "QT_PLUGIN_PATH")
	moved, kept, console := program("lib/app/viewer"), program("bin/editor"), program("bin/console")
	gui := h.placed("lib/libQt5Gui.so.5", "lib/app/libQt5Gui.so.5", moved, kept)
	core := h.placed("lib/libQt5Core.so.5", "lib/app/libQt5Core.so.5", gui, console)
	told := tell(t, h.apply("qt5", "[]", "lib/libQt5Gui.so.5"), moved, kept, console, gui, core)
	expect(t, texts(told.Written), "lib/app/qt.conf: [Paths]\nPlugins = qt5/plugins\n")
	expect(t, variables(told), "QT_PLUGIN_PATH={root}/lib/app/qt5/plugins [bin/console bin/editor] [lib/app/libQt5Core.so.5]")
}

func TestAVariableThatNothingReadsIsAProblem(t *testing.T) {
	h := newHost(t, "lib/libmagic.so.1", "share/misc/magic.mgc")
	app := program("bin/app")
	told := tell(t, h.apply("libmagic", "[]", "lib/libmagic.so.1"), app, h.placed("lib/libmagic.so.1", "lib/app/libmagic.so.1", app))
	expect(t, variables(told))
	expect(t, told.Problems, "MAGIC is not set, as no shipped file that should read it holds that name")
}

func TestLoaderCacheIsSpelledFromTheLibraryThatOpensIt(t *testing.T) {
	h := newHost(t, "lib/libgdk_pixbuf-2.0.so.0", "lib/libgmodule-2.0.so.0", "lib/gdk-pixbuf-2.0/2.10.0/loaders/libpixbufloader-gif.so")
	h.Write("lib/gdk-pixbuf-2.0/2.10.0/loaders.cache", "# in /old\n\"/old/loaders/libpixbufloader-gif.so\"\n\"gif\" 4\n")
	use := h.apply("gdk-pixbuf", "[]", "lib/libgdk_pixbuf-2.0.so.0")
	opener := h.placed("lib/libgmodule-2.0.so.0", "lib/libgmodule-2.0.so.0")
	opener.Origin = "@loader_path"
	expect(t, texts(tell(t, use, opener).Rewritten),
		"lib/app/gdk-pixbuf/loaders.cache: \"/@loader_path/app/gdk-pixbuf/loaders/libpixbufloader-gif.so\"\n\"gif\" 4\n")
	if !strings.HasSuffix(use.Parts[0].OriginFile, "libpixbufloader-gif.so") || len(tell(t, use).Problems) != 1 {
		t.Errorf("origin %q; without libgmodule: %q", use.Parts[0].OriginFile, tell(t, use).Problems)
	}
}

func TestEditsKeepTheLengthAndTheEnd(t *testing.T) {
	h := newHost(t, "lib/ossl-modules/legacy.so")
	h.binary("lib/libcrypto.so.3", "/some/where/lib/ossl-modules", "in /some/where/lib/ossl-modules")
	use, library := h.apply("openssl", "[]", "lib/libcrypto.so.3"), h.placed("lib/libcrypto.so.3", "lib/app/libcrypto.so.3")
	told := tell(t, use, library)
	if len(told.Edits) != 1 || told.Variables != nil {
		t.Fatalf("%+v", told)
	}
	edited, err := told.Edits[0].Apply(vfs.HostContent(library.Source))
	var got bytes.Buffer
	if err != nil || edited.CopyTo(t.Context(), &got) != nil {
		t.Fatal(err)
	}
	expect(t, strings.Split(got.String(), "\x00"), "code", "$ORIGIN/////////ossl-modules", "in /some/where/lib/ossl-modules", "end")

	library.Origin = ""
	if told := tell(t, use, library); len(told.Edits) != 0 || len(told.Problems) != 1 {
		t.Errorf("for a loader without $ORIGIN: %+v", told)
	}
}

func TestAnEditGrowsOnlyIntoPadding(t *testing.T) {
	for zeros, wantEdits := range map[int]int{7: 0, 200: 1} {
		h := newHost(t)
		h.binary("libx.so", "/a/b"+strings.Repeat("\x00", zeros))
		told := tell(t, h.apply("x", "{name: x, when: libx.so, edits: {stated: /a/*, text: /longer}}", "libx.so"), h.placed("libx.so", "libx.so"))
		if len(told.Edits) != wantEdits || len(told.Problems) != 1-wantEdits {
			t.Errorf("with %d zeros: %+v", zeros, told)
		}
	}
}

func TestCondaLengthIsRestoredOnlyWhereCondaShortenedThePath(t *testing.T) {
	for zeros, want := range map[int]int{3: 0, 255: 255 + len("/bin")} {
		h := newHost(t)
		h.binary("bin/x", "@/bin"+strings.Repeat("\x00", zeros))
		told := tell(t, h.apply("x", `{name: x, when: x, edits: {stated: "{prefix}/bin", conda_length: true}}`, "bin/x"), h.placed("bin/x", "bin/x"))
		got := 0
		for _, edit := range told.Edits {
			got = len(edit.New)
			expect(t, []string{edit.String()}, "pads "+h.Path("bin")+" with slashes")
		}
		if got != want || told.Problems != nil {
			t.Errorf("with %d zeros: %+v", zeros, told)
		}
	}
}

func FuzzStatedPaths(f *testing.F) {
	f.Add([]byte("x\x00/usr/lib\x00\x00/\x00/open"))
	f.Add(append([]byte("/a"), make([]byte, 100)...))
	f.Add([]byte(strings.Repeat("/long", 20_000) + "\x00/b\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		paths, err := statedPaths(vfs.Bytes(data))
		if err != nil {
			t.Fatal(err)
		}
		for _, stated := range paths {
			// All of the room, and the NUL after it, is the path's own.
			own := data[stated.offset:][:stated.room+1]
			if string(bytes.TrimRight(own, "\x00")) != stated.text || own[stated.room] != 0 || stated.offset > 0 && data[stated.offset-1] != 0 {
				t.Errorf("%+v lies over %q", stated, own)
			}
		}
	})
}
