package dyld

import (
	"testing"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

func TestTwoLevelLookup(t *testing.T) {
	machotest.Each(t, func(t *testing.T, c machotest.Toolchain) {
		m := newMac(t, c, `
			dylib liba.dylib 'int call() {} int data;'; dylib libb.dylib 'int other;'
			code='int call(); extern int data, other; int main() { return call() + data + other + puts(""); }'
			program prog "$code" liba.dylib libb.dylib -rpath /`)
		equal(t, "as linked", faults(m.load("/prog", m.withSDK)), "")

		m.Sh(`dylib liba.dylib 'int nothing;'; dylib libb.dylib 'int call() {} int data, other;'`)
		p := m.load("/prog", m.withSDK)
		equal(t, "moved to another library", faults(p), "unresolved _call, unresolved _data")
		for _, imp := range p.Bind(p.Main()).Unresolved {
			equal(t, imp.Name+" is lazy", imp.Lazy, imp.Name == "_call" && c != machotest.Chained)
			equal(t, imp.Name+" is from", imp.From.Provider, p.Images[1])
		}

		m.Sh(`dylib liba.dylib 'int nothing;' -reexport_library libb.dylib`)
		equal(t, "re-exported", faults(m.load("/prog", m.withSDK)), "")
		m.Sh(`dylib liba.dylib 'int nothing;' libb.dylib`)
		equal(t, "linked but not re-exported", faults(m.load("/prog", m.withSDK)), "unresolved _call, unresolved _data")
		m.Sh(`rm liba.dylib`)
		equal(t, "deleted", faults(m.load("/prog", m.withSDK)), "missing liba.dylib, unresolved _call, unresolved _data")
	})
}

func TestReexportedSymbols(t *testing.T) {
	m := newMac(t, machotest.Chained, `
		dylib libb.dylib 'int old;'; dylib liba.dylib 'int a;' libb.dylib -alias _old _new
		program prog 'extern int new; int main() { return new; }' liba.dylib -rpath /`)
	equal(t, "renamed", faults(m.load("/prog")), "")
	m.Sh(`dylib libb.dylib 'int new;'`)
	equal(t, "its original is gone", faults(m.load("/prog")), "unresolved _new")
}

func TestReexportCycle(t *testing.T) {
	m := newMac(t, machotest.Chained, `
		dylib liba.dylib 'int gone;'; program prog 'extern int gone; int main() { return gone; }' liba.dylib -rpath /
		dylib libb.dylib 'int b;' -reexport_library liba.dylib; dylib first/libb.dylib 'int b;'
		dylib liba.dylib 'int a;' -reexport_library first/libb.dylib`)
	equal(t, "faults", faults(m.load("/prog")), "unresolved _gone")
}

func TestFlatLookup(t *testing.T) {
	machotest.Each(t, func(t *testing.T, c machotest.Toolchain) {
		m := newMac(t, c, `
			dylib liba.dylib 'extern int inProgram, inSibling, nowhere; int a() { return inProgram + inSibling + nowhere; }' -undefined dynamic_lookup
			dylib libb.dylib 'int inSibling; __attribute__((weak)) int shared() {} int b() { return shared(); }'
			program prog 'int inProgram; int main() {}' liba.dylib libb.dylib -rpath /`)
		equal(t, "with an SDK", faults(m.load("/prog", m.withSDK)), "unresolved _nowhere")
		equal(t, "libSystem might have it", faults(m.load("/prog")), "unchecked _nowhere")
	})
}

func TestFlatNamespace(t *testing.T) {
	m := newMac(t, machotest.Default, `
		dylib liba.dylib 'int x;'; dylib libb.dylib 'int y;'
		program prog 'extern int x; int main() { return x + puts(""); }' liba.dylib libb.dylib -rpath / -flat_namespace
		dylib liba.dylib 'int y;'; dylib libb.dylib 'int x;'`)
	equal(t, "faults", faults(m.load("/prog", m.withSDK)), "")
}

func TestWeakLinks(t *testing.T) {
	machotest.Each(t, func(t *testing.T, c machotest.Toolchain) {
		m := newMac(t, c, `
			dylib libw.dylib 'int w() {}'; dylib libs.dylib 'int maybe;'
			program prog 'extern int maybe __attribute__((weak_import)); int main() { return w() + maybe; }' \
				-weak_library libw.dylib libs.dylib -rpath /
			rm libw.dylib; dylib libs.dylib 'int other;'`)
		equal(t, "faults", faults(m.load("/prog")), "absent libw.dylib, null _maybe, null _w")
	})
}

func TestStrongImportFromAbsentWeakDylib(t *testing.T) {
	m := newMac(t, machotest.Default, `
		dylib libw.dylib 'int w;'; program prog 'extern int w; int main() { return w; }' -weak_library libw.dylib
		sed -i 's/\x41_w\x00/\x40_w\x00/' prog`)
	equal(t, "faults", faults(m.load("/prog")), "absent libw.dylib, unresolved _w")
}

func TestPlugins(t *testing.T) {
	machotest.Each(t, func(t *testing.T, c machotest.Toolchain) {
		m := newMac(t, c, `
			dylib lib/libhelp.dylib 'int help;'; dylib lib/libcore.dylib 'int core;'
			program host 'int api; int main() { dlopen(); }' lib/libcore.dylib -rpath /lib; program stranger 'int main() {}'
			bundle first 'extern int api, help, core; int offered; int f() { return api + help + core; }' \
				-bundle_loader host lib/libhelp.dylib -undefined dynamic_lookup
			bundle second 'extern int offered; int g() { return offered; }' -undefined dynamic_lookup`)
		open := func(p *Process, name string) *Process {
			next, need, err := p.Dlopen(p.Main(), name)
			if err != nil || !need.Found() {
				t.Fatal(need, err)
			}
			return next
		}
		host := m.load("/host", m.withSDK)
		first := open(host, "/first")
		equal(t, "images", loaded(first), "/host /lib/libcore.dylib /first /lib/libhelp.dylib")
		equal(t, "one after the other", faults(open(first, "@executable_path/second")), "")
		equal(t, "the other way round", faults(open(open(host, "/second"), "/first")), "unresolved _offered")
		equal(t, "the host is unchanged", loaded(host), "/host /lib/libcore.dylib")
		equal(t, "calls dlopen", []bool{host.Main().CallsDlopen(), host.Images[1].CallsDlopen()}, []bool{true, false})
		equal(t, "in another program", faults(open(m.load("/stranger", m.withSDK), "/first")),
			"missing libhelp.dylib, unresolved _api, unresolved _core, unresolved _help")
		equal(t, "alone", faults(m.load("/first", m.withSDK)), "host _api, missing libhelp.dylib, unresolved _core, unresolved _help")
	})
}
