// Package machotest builds Mach-O files for tests, on any host.
package machotest

import (
	_ "embed"
	"fmt"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

// The linkers. Apple's is named as in conda-forge's cctools_osx-64; it links for
// arm64 too.
const (
	LLD   = "ld64.lld-14"
	Apple = "x86_64-apple-darwin13.4.0-ld"
)

// Toolchain says how files are built.
type Toolchain struct {
	Linker string
	Arch   string
	MacOS  string // the minimum release, and the SDK
	Flags  string // for the linker
}

func (c Toolchain) String() string {
	return fmt.Sprintf("%s-%s-%s", map[string]string{LLD: "lld", Apple: "ld64"}[c.Linker], c.Arch, c.MacOS)
}

// The toolchains that most tests need.
var (
	Default = Toolchain{LLD, "arm64", "14.0", ""}
	Chained = Toolchain{Apple, "arm64", "14.0", "-fixup_chains"}
	Oldest  = Toolchain{Apple, "x86_64", "10.13", ""}
	All     = []Toolchain{Default, {LLD, "x86_64", "11.0", ""}, Chained, Oldest}
)

//go:embed libSystem.tbd
var libSystem string

// Workspace is a directory with a minimal SDK in sdk/. Its scripts may use these
// functions, which obey the variables LD, LDFLAGS, ARCH, MACOS and PLATFORM:
//
//	object OUTPUT 'C SOURCE' [COMPILER FLAGS]
//	program|dylib|bundle OUTPUT 'C SOURCE' [LINKER FLAGS]
//	stub INSTALL-NAME [SYMBOL...]    add a system library to the SDK
//	app DIR 'C SOURCE' [LINKER FLAGS]
//	framework DIR 'C SOURCE' [LINKER FLAGS]
//
// A dylib's install name is @rpath/ and its base name, unless a flag gives another.
type Workspace struct{ *testkit.Workspace }

const functions = `
SDK=$PWD/sdk PLATFORM=macos
object() { mkdir -p "$(dirname "$1")"; clang -target "$ARCH-apple-$PLATFORM$MACOS" -w -fno-stack-protector -xc -c -o "$1" "${@:3}" - <<<"$2"; }
link() {
	object "$1.o" "$2"
	"$LD" -arch "$ARCH" -platform_version "$PLATFORM" "$MACOS" "$MACOS" -syslibroot "$SDK" -o "$1" "$1.o" $LDFLAGS "${@:3}" -lSystem
	rm "$1.o"
}
program() { link "$@"; }
bundle() { link "$1" "$2" -bundle "${@:3}"; }
dylib() { link "$1" "$2" -dylib -install_name "@rpath/$(basename "$1")" "${@:3}"; }
info() {
	mkdir -p "$(dirname "$1")"
	echo "<plist><dict><key>CFBundleExecutable</key><string>$2</string><key>CFBundleIdentifier</key><string>org.example.$2</string></dict></plist>" >"$1"
}
app() {
	local name=$(basename "$1" .app)
	info "$1/Contents/Info.plist" "$name"; program "$1/Contents/MacOS/$name" "${@:2}"
	mkdir -p "$1/Contents/Resources"; echo hello >"$1/Contents/Resources/words.txt"
}
framework() {
	local name=$(basename "$1" .framework)
	info "$1/Versions/A/Resources/Info.plist" "$name"; dylib "$1/Versions/A/$name" "$2" -install_name "$PWD/$1/Versions/A/$name" "${@:3}"
	ln -s A "$1/Versions/Current"; ln -s Versions/Current/{"$name",Resources} "$1"
}
stub() {
	local targets='targets: [ x86_64-macos, arm64-macos ]' IFS=,
	mkdir -p "$SDK$(dirname "$1")"
	printf '%s\n' '--- !tapi-tbd' 'tbd-version: 4' "$targets" "install-name: '$1'" exports: "  - $targets" "    symbols: [ ${*:2} ]" ... >"$SDK${1%.dylib}.tbd"
}
`

// New returns a workspace for a test that needs a toolchain and other tools.
func New(t testing.TB, c Toolchain, tools ...string) *Workspace {
	t.Helper()
	w := testkit.New(t, append([]string{"clang", c.Linker}, tools...)...)
	w.Write("sdk/usr/lib/libSystem.B.tbd", libSystem)
	w.Write("sdk/usr/lib/libSystem.tbd", libSystem)
	w.Write("sdk/functions.sh", fmt.Sprintf("LD=%s ARCH=%s MACOS=%s LDFLAGS=%s%s", c.Linker, c.Arch, c.MacOS, c.Flags, functions))
	return &Workspace{w}
}

// Sh is the workspace's Sh, with the functions defined.
func (w *Workspace) Sh(script string) string { return w.Workspace.Sh(". sdk/functions.sh\n" + script) }

// GoProgram builds a program with Go's own linker, for "amd64" or "arm64".
func (w *Workspace) GoProgram(name, goarch string) {
	w.Write("go/main.go", "package main\n\nfunc main() { println() }\n")
	w.Sh("CGO_ENABLED=0 GOOS=darwin GOARCH=" + goarch + " go build -o " + name + " go/main.go")
}

// Each runs a test for every toolchain, in parallel.
func Each(t *testing.T, test func(*testing.T, Toolchain)) {
	for _, c := range All {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}
