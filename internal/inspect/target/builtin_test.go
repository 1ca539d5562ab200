package target

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

func TestBuiltinsLoadAndMatchTheirCeilings(t *testing.T) {
	for _, b := range Builtins() {
		for _, a := range []*arch.Arch{arch.Named("amd64"), arch.Named("arm64")} {
			view := must(b.view(a))
			for family, has := range view.Profile.Summary(b.Name, b.Basis()).Ceilings {
				if _, isBackport := b.Backported[family+"_"+has]; isBackport {
					continue
				}
				// Not every release of glibc adds a version for every architecture.
				order := rules.CompareNumbers(has, b.Ceiling(a, family))
				if order > 0 || order < 0 && family != "GLIBC" && family != "GCC" {
					t.Errorf("%s on %s has %s_%s, and its ceiling is %s", b.Name, a.Name, family, has, b.Ceiling(a, family))
				}
			}
			for name, p := range loadEach(view) {
				if p.Interpreter.Provider == nil || p.Version != cmp.Or(b.Musl, b.Ceilings["GLIBC"]) {
					t.Fatalf("%s on %s: its loader is %+v, of glibc %s", b.Name, a.Name, p.Interpreter, p.Version)
				}
				for _, need := range p.Main().Needs {
					if need.Provider == nil {
						t.Errorf("%s on %s: %s lacks %s", b.Name, a.Name, name, need.Name)
					}
				}
			}
		}
	}
}

func TestBuiltinDefines(t *testing.T) {
	for _, c := range []struct {
		node, without, with string
	}{
		{"GLIBC_2.28", "manylinux_2_17", "rhel:8"},
		{"GLIBC_ABI_DT_RELR", "ubuntu:22.04", "debian:12"},
		{"GLIBCXX_3.4.25", "manylinux_2_28", "rhel:8"},
		{"CXXABI_FLOAT128", "manylinux_2_17", "manylinux_2_28"},
	} {
		for name, want := range map[string]bool{c.without: false, c.with: true} {
			b, a, inTables := FindBuiltin(name), arch.Named("amd64"), false
			for _, library := range must(b.view(a)).Profile.Libraries {
				inTables = inTables || slices.Contains(library.Defines, c.node)
			}
			if b.Defines(a, c.node, nil) != want || inTables != want {
				t.Errorf("%s has %s: %v by its ceilings and %v by its tables, want %v", name, c.node, b.Defines(a, c.node, nil), inTables, want)
			}
		}
	}
}

// The list of built-in targets that a tree meets is made without reading their tables.
func TestBackportsAreThoseOfTheTables(t *testing.T) {
	for _, b := range Builtins() {
		a, got := arch.Named("amd64"), map[string][]string{}
		for _, library := range must(b.view(a)).Profile.Libraries {
			for _, node := range library.Defines {
				if !b.isWithinCeilings(a, node) && got[node] == nil {
					got[node] = []string{}
				}
			}
			for _, set := range library.Exports {
				if got[set.Version] != nil {
					got[set.Version] = append(got[set.Version], strings.Fields(set.Names)...)
				}
			}
		}
		for node := range got {
			got[node] = slices.DeleteFunc(slices.Sorted(slices.Values(got[node])), func(name string) bool { return name == node })
		}
		if !maps.EqualFunc(got, b.Backported, slices.Equal) {
			t.Errorf("%s has %v above its ceilings, and lists %v", b.Name, got, b.Backported)
		}
	}
	rhel9, amd64 := FindBuiltin("rhel:9"), arch.Named("amd64")
	uses := func(name string) func() []string { return func() []string { return []string{name} } }
	if !rhel9.Defines(amd64, "GLIBC_2.35", uses("__rseq_size")) || rhel9.Defines(amd64, "GLIBC_2.35", uses("epoll_pwait2")) {
		t.Error("rhel:9 has all of GLIBC_2.35, or none of it")
	}
}
