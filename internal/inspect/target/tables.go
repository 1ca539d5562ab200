package target

// A built-in target's profile is put together from captured symbol tables.

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

func readTables(name string, a *arch.Arch) (*Profile, error) {
	file, err := builtinFiles.Open("builtin/" + name + "-" + a.Name + ".profile")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return decodeProfile(context.Background(), file)
}

func (b *Builtin) view(a *arch.Arch) (*View, error) {
	if !HasBuiltins(a) {
		return nil, fmt.Errorf("built-in targets are for amd64 and arm64, not %s; give a root directory, image or profile", a.Name)
	}
	p, err := readTables(b.Tables, a)
	if err != nil {
		return nil, err
	}
	if err := b.replaceGlibc(p, a); err != nil {
		return nil, err
	}
	p.System, p.Machine = b.Summary, &ldso.Machine{ISALevel: b.ISALevel}
	if a.Name == "arm64" {
		p.Machine = &ldso.Machine{PageSize: uint64(b.Arm64PageSize)}
	}
	p.Decompressors = map[archive.Kind][]archive.Compression{archive.Deb: b.Deb, archive.RPM: b.RPM}
	if b.Basis() != SymbolTables && b.Musl == "" {
		b.cutDown(p, a)
	}
	// A package may add a directory, or install in one that ldconfig indexes.
	conf := append([]string{"include /etc/ld.so.conf.d/*.conf"}, b.Conf...)
	switch {
	case b.Musl != "":
		moveToAlpine(p, a)
	case b.Lib64:
		moveToLib64(p, a)
	default:
		conf = append(conf, "/usr/local/lib", "/usr/local/lib/"+a.Triplet)
	}
	p.Files = map[string][]byte{"/etc/ld.so.conf": []byte(strings.Join(conf, "\n") + "\n")}
	b.setPackages(p, a)
	return p.view(b.Basis())
}

func isLibc(l *Library) bool { return rules.For(l.Soname).Kind == rules.Libc }

func (b *Builtin) replaceGlibc(p *Profile, a *arch.Arch) error {
	if b.Glibc == "" {
		return nil
	}
	other, err := readTables(b.Glibc, a)
	if err != nil {
		return err
	}
	// The sysroots that enterprise Linux is known by leave libnsl out.
	maps.DeleteFunc(p.Libraries, func(_ string, l *Library) bool { return isLibc(l) && l.Soname != "libnsl.so.1" })
	maps.DeleteFunc(other.Libraries, func(_ string, l *Library) bool { return !isLibc(l) })
	maps.Copy(p.Libraries, other.Libraries)
	return nil
}

// moveToAlpine leaves musl alone, where Alpine has it.
func moveToAlpine(p *Profile, a *arch.Arch) {
	libraries := p.Libraries
	p.Dirs, p.Links, p.Libraries = []string{"/lib", "/usr/lib"}, nil, map[string]*Library{}
	for _, l := range libraries {
		if l.Loader != nil {
			l.Loader.Dirs = []string{"/lib", "/usr/local/lib", "/usr/lib"}
			p.Libraries[a.MuslInterpreter()] = l
		}
	}
}

// cutDown removes the versions above the ceilings, with their symbols.
func (b *Builtin) cutDown(p *Profile, a *arch.Arch) {
	tooNew := func(node string) bool { return !b.isWithinCeilings(a, node) }
	for name, l := range p.Libraries {
		if len(l.Defines) > 0 && tooNew(l.Defines[0]) || slices.Contains(b.Optional, l.Soname) {
			delete(p.Libraries, name)
		}
		// What these libraries need of each other is the other system's affair.
		l.Needs, l.Imports, l.Package, l.PackageVersion = nil, nil, "", ""
		if b.OwnGlibc && isLibc(l) {
			continue
		}
		// glibc 2.31 retired the functions that -ffast-math used to call.
		l.Exports = exportsBefore(l, tooNew, tooNew("GLIBC_2.31"))
		l.Defines = slices.DeleteFunc(l.Defines, tooNew)
		if l.Loader != nil {
			l.Loader.Version, l.Loader.Backports = b.Ceilings["GLIBC"], false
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
