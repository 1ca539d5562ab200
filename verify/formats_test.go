package verify_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/inspect/deptree"
	"github.com/bundle/bundle/internal/object/machofile/machotest"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Each format defines the same builders. lib and app take an output, C source and
// linker flags; module takes an output, C source and its host. $HERE is a file's
// own directory in a search path.
var formats = []struct{ name, builders string }{
	{"ELF", `HERE='$ORIGIN' SO=so
		build() { mkdir -p "$(dirname "$1")"; gcc -w -fPIC -xc - -xnone -o "$1" -Wl,--no-as-needed,--allow-shlib-undefined "${@:3}" <<<"$2"; }
		lib() { build "$1" "$2" -shared -Wl,-soname,"${1##*/}" "${@:3}"; }
		module() { build "$1" "$2" -shared; }
		app() { build "$@" -rdynamic; }
		rpath() { echo "-Wl,--disable-new-dtags,-rpath,$1"; }
		release() { lib $1/libr.so.$2 "$3" -Wl,-soname,libr.so.1; ln -s libr.so.$2 $1/libr.so.1; R=$1/libr.so.1; }`},
	{"Mach-O", `HERE=@loader_path SO=dylib
		lib() { dylib "$@"; }
		module() { bundle "$1" "$2" -bundle_loader "$3"; }
		app() { program "$@" -export_dynamic; }
		rpath() { echo "-rpath $1"; }
		release() { R=$1/libr.1.dylib; dylib $R "$3" -current_version $2; }`},
}

const scenarioSources = `
	A='int a(void) { return 0; }' B='int b(void) { return 0; }' A_USES_B='int b(void); int a(void) { return b(); }'
	MAIN='int main(void) { return 0; }' USES_A='int a(void); int main(void) { return a(); }'
	moved() { lib t/lib/liba.$SO "$A"; app t/bin/app "$USES_A" t/lib/liba.$SO $(rpath $HERE/../lib); }
`

func atLeast(version string) verify.Options {
	return verify.Options{External: []manifest.External{{Name: "libr.*", Version: must(manifest.ParseConstraint(">=" + version))}}}
}

// Every scenario builds the tree t. want lists its errors and warnings.
var formatScenarios = []struct {
	name, script string
	options      verify.Options
	want         string
}{
	{name: "relative search path", script: "moved"},
	{name: "missing library", script: "moved; rm t/lib/liba.$SO", want: "error:missing-library"},
	{name: "missing symbol", script: `moved; lib t/lib/liba.$SO "$B"`, want: "error:undefined-symbol"},
	{name: "allowed symbol", script: `moved; lib t/lib/liba.$SO "$B"`, options: verify.Options{AllowUndefined: []string{"a"}}},
	{name: "program without its mode", script: "moved; chmod -x t/bin/app", want: "warning:not-executable"},
	{name: "broken link", script: "moved; ln -s gone t/lib/link", want: "warning:broken-link"},
	{name: "search path into the build", want: "warning:build-path", script: `
		lib build/liba.$SO "$A"; touch build/CMakeCache.txt
		app t/bin/app "$USES_A" build/liba.$SO $(rpath $PWD/build)`},
	{name: "copy outside the tree", want: "warning:outside-tree", script: `
		lib t/lib/liba.$SO "$A"; cp -r t/lib other
		app t/bin/app "$USES_A" t/lib/liba.$SO $(rpath $PWD/other)`},
	{name: "working directory", want: "warning:working-directory", script: `
		lib t/lib/liba.$SO "$A"; app t/bin/app "$USES_A" t/lib/liba.$SO $(rpath $HERE/../lib) $(rpath lib)`},
	{name: "inherited search path", script: `
		lib t/lib/libb.$SO "$B"; lib t/lib/liba.$SO "$A_USES_B" t/lib/libb.$SO
		app t/bin/app "$USES_A" t/lib/liba.$SO $(rpath $HERE/../lib)`},
	{name: "load order", want: "warning:load-order", script: `
		lib t/deep/libb.$SO "$B"; lib t/lib/liba.$SO "$A_USES_B" t/deep/libb.$SO
		lib t/lib/libfirst.$SO "int first;" t/deep/libb.$SO $(rpath $HERE/../deep)
		app t/bin/app "$USES_A" t/lib/libfirst.$SO t/lib/liba.$SO $(rpath $HERE/../lib)`},
	{name: "two OpenMP runtimes", want: "warning:duplicate-library", script: `
		lib t/lib/libomp.$SO "$A"; lib t/lib/libiomp5.$SO "$B"
		app t/bin/app "$USES_A" t/lib/libomp.$SO t/lib/libiomp5.$SO $(rpath $HERE/../lib)`},
	{name: "constraint met", options: atLeast("1.2"), script: `
		release t/lib 1.2.3 "$A"; app t/bin/app "$USES_A" $R $(rpath $HERE/../lib)`},
	{name: "constraint broken", options: atLeast("1.3"), want: "error:version-constraint", script: `
		release t/lib 1.2.3 "$A"; app t/bin/app "$USES_A" $R $(rpath $HERE/../lib)`},
	{name: "module finds its host", script: `
		app t/bin/another "$MAIN"; app t/bin/app "$B $MAIN"; module t/mods/m.so "$A_USES_B" t/bin/app`},
	{name: "module in the named host", options: verify.Options{PluginHost: "app"}, script: `
		app t/bin/another "$MAIN"; app t/bin/app "$B $MAIN"; module t/mods/m.so "$A_USES_B" t/bin/app`},
	{name: "module in the wrong host", options: verify.Options{PluginHost: "another"}, want: "error:undefined-symbol", script: `
		app t/bin/another "$MAIN"; app t/bin/app "$B $MAIN"; module t/mods/m.so "$A_USES_B" t/bin/app`},
	{name: "pattern of no plugin", script: "moved", options: verify.Options{Plugins: []string{"none.*"}}, want: "warning:unused-pattern"},
}

func TestScenariosHoldForEveryFormat(t *testing.T) {
	w := machotest.New(t, machotest.Default, "gcc")
	for _, format := range formats {
		for _, scenario := range formatScenarios {
			t.Run(format.name+"/"+scenario.name, func(t *testing.T) {
				dir := t.TempDir()
				w.Sh("cd " + dir + "\n" + format.builders + scenarioSources + scenario.script)
				report := checkOn(t, "host", scenario.options, dir+"/t")
				if got := gravest(report); got != scenario.want {
					t.Errorf("got %q, want %q:\n%s", got, scenario.want, report.Findings)
				}
				roots := must(deptree.Build(t.Context(), dir+"/t", "host"))
				if complete := deptree.Complete(roots); complete == strings.Contains(scenario.want, "missing-library") {
					t.Errorf("tree says complete=%v", complete)
				}
			})
		}
	}
}

// gravest lists the errors and warnings of a report.
func gravest(report *verify.Report) string {
	var codes []string
	for _, f := range report.Findings {
		if f.Severity != verify.Note {
			codes = append(codes, string(f.Severity)+":"+string(f.Code))
		}
	}
	slices.Sort(codes)
	return strings.Join(codes, " ")
}
