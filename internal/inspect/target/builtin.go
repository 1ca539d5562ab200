package target

import (
	"context"
	"embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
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
	// Ceilings gives the highest number of each family of version nodes, and
	// Arm64 the exceptions for that architecture.
	Ceilings, Arm64 map[string]string
	Lib64           bool // libraries are in /usr/lib64
	Backports       bool // as in ldso.Build
	ISALevel        int  `yaml:"isa_level"`
	Arm64PageSize   int  `yaml:"arm64_page_size"`
	Deb, RPM        []archive.Compression
	// Optional lists the parts of glibc that a minimal installation lacks.
	Optional []string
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
	if b.Tables == strings.ReplaceAll(b.Name, ":", "-") {
		return SymbolTables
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

// Defines reports whether a version node of a platform library is within the
// target's ceilings.
func (b *Builtin) Defines(a *arch.Arch, node string) bool {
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

func (b *Builtin) view(a *arch.Arch) (*View, error) {
	if !HasBuiltins(a) {
		return nil, fmt.Errorf("built-in targets are for amd64 and arm64, not %s; give a root directory, image or profile", a.Name)
	}
	file, err := builtinFiles.Open("builtin/" + b.Tables + "-" + a.Name + ".profile")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p, err := decodeProfile(context.Background(), file)
	if err != nil {
		return nil, err
	}
	p.System, p.Machine = b.Summary, &ldso.Machine{ISALevel: b.ISALevel}
	if a.Name == "arm64" {
		p.Machine = &ldso.Machine{PageSize: uint64(b.Arm64PageSize)}
	}
	p.Decompressors = map[archive.Kind][]archive.Compression{archive.Deb: b.Deb, archive.RPM: b.RPM}
	if b.Basis() == Ceilings {
		b.cutDown(p, a)
	}
	// A package may add a directory, or install in one that ldconfig indexes.
	conf := "include /etc/ld.so.conf.d/*.conf\n"
	if b.Lib64 {
		moveToLib64(p, a)
	} else {
		conf += "/usr/local/lib\n/usr/local/lib/" + a.Triplet + "\n"
	}
	p.Files = map[string][]byte{"/etc/ld.so.conf": []byte(conf)}
	return p.view(b.Basis())
}

// cutDown removes the versions above the ceilings, with their symbols.
func (b *Builtin) cutDown(p *Profile, a *arch.Arch) {
	tooNew := func(node string) bool { return !b.Defines(a, node) }
	for name, l := range p.Libraries {
		if len(l.Defines) > 0 && tooNew(l.Defines[0]) || slices.Contains(b.Optional, l.Soname) {
			delete(p.Libraries, name)
		}
		// glibc 2.31 retired the functions that -ffast-math used to call.
		l.Exports = exportsBefore(l, tooNew, tooNew("GLIBC_2.31"))
		l.Defines = slices.DeleteFunc(l.Defines, tooNew)
		// What these libraries need of each other is the newer system's affair.
		l.Needs, l.Imports, l.Package, l.PackageVersion = nil, nil, "", ""
		if l.Loader != nil {
			l.Loader.Version, l.Loader.Backports = b.Ceilings["GLIBC"], b.Backports
		}
	}
}

// exportsBefore drops the symbols of versions that are too new. Where that was a
// name's default version, the newest one left is the default again.
func exportsBefore(l *Library, tooNew func(node string) bool, hasFinite bool) (kept []Symbols) {
	slices.SortStableFunc(l.Exports, func(a, b Symbols) int {
		return slices.Index(l.Defines, b.Version) - slices.Index(l.Defines, a.Version)
	})
	lostDefault := map[string]bool{}
	for _, set := range l.Exports {
		var same, restored []string
		isCut := tooNew(set.Version)
		for name := range strings.SplitSeq(set.Names, "\n") {
			switch {
			case isCut:
				lostDefault[name] = lostDefault[name] || !set.Hidden
			case set.Hidden && (lostDefault[name] || hasFinite && strings.HasSuffix(name, "_finite")):
				restored, lostDefault[name] = append(restored, name), false
			default:
				same = append(same, name)
			}
		}
		if len(same) > 0 {
			kept = append(kept, Symbols{set.traits, strings.Join(same, "\n")})
		}
		if len(restored) > 0 {
			set.Hidden = false
			kept = append(kept, Symbols{set.traits, strings.Join(restored, "\n")})
		}
	}
	return kept
}

// moveToLib64 turns Debian's multiarch layout into Red Hat's.
func moveToLib64(p *Profile, a *arch.Arch) {
	const dir = "/usr/lib64"
	libraries := p.Libraries
	p.Dirs, p.Libraries = []string{dir}, map[string]*Library{}
	p.Links = map[string]string{"/lib64": "usr/lib64", "/lib": "usr/lib"}
	for _, name := range slices.Sorted(maps.Keys(libraries)) {
		l := libraries[name]
		p.Libraries[dir+"/"+l.Soname] = l
		if l.Loader != nil {
			l.Loader.Dirs = []string{"/lib64", dir}
			if path.Dir(a.Interpreter) == "/lib" {
				p.Links["/usr"+a.Interpreter] = dir + "/" + l.Soname
			}
		}
	}
}
