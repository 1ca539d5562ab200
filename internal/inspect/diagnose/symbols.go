package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
)

const longestDemangledLog2 = 12

// Demangle returns a C++ or Rust name as it was written, and any other unchanged.
func Demangle(name string) string { return demangleWith(name) }

func demangleWith(name string, options ...demangle.Option) string {
	if len(name) > 1<<longestDemangledLog2 {
		return name
	}
	return demangle.Filter(name, append(options, demangle.MaxLength(longestDemangledLog2))...)
}

// DemangleAll applies Demangle to each name.
func DemangleAll(names []string) []string {
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = Demangle(name)
	}
	return plain
}

// NearMiss is a definition that almost meets an import.
type NearMiss struct{ Hint, Fix string }

// withoutABI drops what tells the ABIs of libstdc++ and libc++ apart.
var withoutABI = strings.NewReplacer(
	"[abi:cxx11]", "", "std::__cxx11::", "std::", "std::__1::", "std::",
)

func abiNeutral(name string) string {
	const spelledOut = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	neutral := strings.ReplaceAll(withoutABI.Replace(Demangle(name)), spelledOut, "std::string")
	return strings.ReplaceAll(neutral, " >", ">")
}

// NearMiss looks in a process for a definition that differs from an import only
// by version, C++ ABI, parameters or linkage. It knows only ELF's ways.
func (a *Advisor) NearMiss(process *load.Process, user *load.Object, wanted load.Import) (NearMiss, bool) {
	p, by, imp := process.ELF, user.ELF, wanted.ELF
	if p == nil {
		return NearMiss{}, false
	}
	for _, l := range p.Scope {
		var versions []string
		for _, def := range l.Symbols.Definitions(nil, imp.Key) {
			if def.Version != "" && !def.AddressOnly {
				versions = append(versions, def.Version)
			}
		}
		if slices.Contains(versions, imp.Version) && l != by && p.Libc == ldso.Glibc {
			return NearMiss{
				fmt.Sprintf("%s has %s, but glibc before 2.30 takes it only from %s", a.Show(l.Path), Demangle(imp.Name), imp.VersionFile),
				"link again against these libraries",
			}, true
		}
		if len(versions) > 0 && l != by {
			wanted := "without a version"
			if imp.Version != "" {
				wanted = "at " + imp.Version
			}
			return NearMiss{
				fmt.Sprintf("%s has %s at version %s, and it is wanted %s", a.Show(l.Path), Demangle(imp.Name), strings.Join(versions, " and "), wanted),
				fmt.Sprintf("rebuild against this %s, or use the one that it was built with", path.Base(l.Path)),
			}, true
		}
	}
	return a.nearCxx(p, by, imp.Name)
}

func (a *Advisor) nearCxx(p *ldso.Process, by *ldso.Loaded, name string) (miss NearMiss, ok bool) {
	bare := func(name string) string { return withoutABI.Replace(demangleWith(name, demangle.NoParams)) }
	function := bare(name)
	identifier := function[strings.LastIndexAny(function, ": ~")+1:]
	mangled := strconv.Itoa(len(identifier)) + identifier
	for _, l := range slices.DeleteFunc(slices.Clone(p.Scope), func(l *ldso.Loaded) bool { return l == by }) {
		for export, def := range l.Symbols.Exports() {
			if def.AddressOnly || export == name || export != function && !strings.Contains(export, mangled) || bare(export) != function {
				continue
			}
			has := fmt.Sprintf("%s has %s", a.Show(l.Path), Demangle(export))
			switch {
			case export == function || name == function:
				return NearMiss{has + ", which differs by C and C++ linkage", `declare it extern "C" on both sides, or on neither`}, true
			case abiNeutral(export) == abiNeutral(name):
				return NearMiss{has + ", which differs only by C++ ABI", "build both with the same standard library and the same -D_GLIBCXX_USE_CXX11_ABI"}, true
			}
			miss, ok = NearMiss{has + ", with other parameters", "rebuild against the headers of this " + path.Base(l.Path)}, true
		}
	}
	return miss, ok
}
