package target

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/rules"
)

//go:embed builtin
var builtinFiles embed.FS

// Builtin is a well-known system, of which only the platform libraries are known.
type Builtin struct {
	Name    string
	Summary string
	// Tables names the captured symbol tables. Unless they are the target's own,
	// they are those of a newer system, cut down to the ceilings.
	Tables string
	// Glibc names other tables to take glibc from. With OwnGlibc they are the
	// target's own, and are not cut down.
	Glibc    string
	OwnGlibc bool `yaml:"own_glibc"`
	// Musl is the release of musl, for a target without glibc.
	Musl string
	// Source says how all this is known.
	Source string
	// Backported gives glibc's version nodes above the ceiling, with their symbols.
	Backported map[string][]string
	// Ceilings gives the highest number of each family of version nodes, and
	// Arm64 the exceptions for that architecture.
	Ceilings, Arm64 map[string]string
	Lib64           bool // libraries are in /usr/lib64
	ISALevel        int  `yaml:"isa_level"`
	Arm64PageSize   int  `yaml:"arm64_page_size"`
	Deb, RPM        []archive.Compression
	// Optional lists the parts of glibc that a minimal installation lacks.
	Optional []string
	// Conf lists directories of ld.so.conf, beside Debian's.
	Conf []string

	// Manager is the format of the target's packages. Packages gives the versions
	// of some, unless they were captured with its own tables.
	Manager      pkgmeta.Format
	Packages     map[string]string
	LdconfigDirs []string `yaml:"ldconfig_dirs"` // as in pkgmeta.Database
}

// Builtins lists the built-in targets.
var Builtins = sync.OnceValue(func() []*Builtin {
	data, _ := builtinFiles.ReadFile("builtin/targets.yaml")
	return rules.MustDecode[[]*Builtin](data)
})

// FindBuiltin returns the built-in target of a name, or nil.
func FindBuiltin(name string) *Builtin {
	if i := slices.IndexFunc(Builtins(), func(b *Builtin) bool { return b.Name == name }); i >= 0 {
		return Builtins()[i]
	}
	return nil
}

// HasBuiltins reports whether the built-in targets cover an architecture.
func HasBuiltins(a *arch.Arch) bool { return a.Name == "amd64" || a.Name == "arm64" }

// Basis says whether the target's own symbol tables are known.
func (b *Builtin) Basis() Basis {
	switch {
	case b.Tables == strings.ReplaceAll(b.Name, ":", "-"):
		return SymbolTables
	case b.OwnGlibc, b.Musl != "":
		return LibcTables
	}
	return Ceilings
}

// Ceiling returns the highest number of a family of version nodes, or "".
func (b *Builtin) Ceiling(a *arch.Arch, family string) string {
	if number, ok := b.Arm64[family]; ok && a.Name == "arm64" {
		return number
	}
	return b.Ceilings[family]
}

// Defines reports whether the target has a version node of a platform library,
// and, if that node was backported, the symbols that are used of it.
func (b *Builtin) Defines(a *arch.Arch, node string, symbols func() []string) bool {
	backported, isBackport := b.Backported[node]
	if !isBackport {
		return b.Musl == "" && b.isWithinCeilings(a, node)
	}
	return !slices.ContainsFunc(symbols(), func(name string) bool { return !slices.Contains(backported, name) })
}

func (b *Builtin) isWithinCeilings(a *arch.Arch, node string) bool {
	family, number := rules.SplitNode(node)
	switch release := rules.Release(node); {
	case strings.HasPrefix(node, "GLIBC_ABI_"):
		return release != "" && rules.CompareNumbers(release, b.Ceiling(a, "GLIBC")) <= 0
	case strings.HasPrefix(node, "CXXABI_") && family != "CXXABI": // outside the numbered series
		return rules.CompareNumbers(release, rules.Release("CXXABI_"+b.Ceiling(a, "CXXABI"))) <= 0
	}
	ceiling := b.Ceiling(a, family)
	return ceiling == "" || rules.CompareNumbers(number, ceiling) <= 0
}
