package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
)

// Supplier is a shared or static library that defines some wanted symbols.
type Supplier struct {
	Path    string
	Defines map[string]bool
	// linkName is what follows -l, or "" if the linker cannot find it by a name.
	linkName string
	size     int64
}

// Suppliers reads every library in the system's directories once, and returns
// those that define any of the names.
func (a *Advisor) Suppliers(ctx context.Context, names []string) ([]*Supplier, error) {
	wanted, keys := map[string]bool{}, []elffile.Key(nil)
	for _, name := range names {
		if !wanted[name] {
			wanted[name], keys = true, append(keys, elffile.NewKey(name))
		}
	}
	var entries []vfs.Entry
	byID := map[vfs.ID]*Supplier{}
	for _, file := range a.filesIn(append(a.systemDirs(), a.linkerDirs()...)) {
		base := path.Base(file)
		entry, err := a.System.Root.Resolve(file)
		if err != nil || !entry.Info.Mode().IsRegular() || !strings.Contains(base, ".so") && path.Ext(base) != ".a" || isGlibcArchive(base) {
			continue
		}
		if byID[entry.ID()] == nil {
			byID[entry.ID()], entries = &Supplier{Path: file, size: entry.Info.Size()}, append(entries, entry)
		}
		if name, ok := strings.CutPrefix(base, "lib"); ok && (path.Ext(base) == ".so" || path.Ext(base) == ".a") {
			if s := byID[entry.ID()]; s.linkName == "" || len(base) < len(path.Base(s.Path)) {
				s.Path, s.linkName = file, strings.TrimSuffix(name, path.Ext(name))
			}
		}
	}
	suppliers, err := parallel.Map(ctx, entries, func(entry vfs.Entry) (*Supplier, error) {
		s := byID[entry.ID()]
		s.Defines = a.sharedDefines(entry, keys)
		if s.Defines == nil {
			s.Defines = a.staticDefines(entry, wanted)
		}
		return s, nil
	})
	return slices.DeleteFunc(suppliers, func(s *Supplier) bool { return len(s.Defines) == 0 }), err
}

// Stem returns the library's name without its version or extension.
func (s *Supplier) Stem() string { return rules.Stem(strings.TrimSuffix(s.Path, ".a")) }

// isGlibcArchive reports whether a file is a static part of glibc, such as libc.a
// or libm-2.36.a. Those define glibc's private symbols too, and a dynamic program
// must not be linked with them.
func isGlibcArchive(base string) bool {
	stem, isArchive := strings.CutSuffix(base, ".a")
	stem = strings.TrimSuffix(dashedVersion.ReplaceAllString(stem, ""), "_nonshared")
	isPart := func(number string) bool { return rules.For(stem+".so."+number).Kind == rules.Libc }
	return isArchive && slices.ContainsFunc([]string{"0", "1", "2", "6"}, isPart)
}

func (a *Advisor) sharedDefines(entry vfs.Entry, keys []elffile.Key) map[string]bool {
	object, err := a.System.Peek(entry)
	if err != nil || arch.Of(&object.Header) != a.Setup.Arch {
		return nil
	}
	defined := map[string]bool{}
	var definitions []elffile.Definition
	for _, key := range keys {
		definitions = object.Symbols.Definitions(definitions[:0], key)
		if slices.ContainsFunc(definitions, func(def elffile.Definition) bool {
			return !def.Hidden && !def.AddressOnly && def.Version != "GLIBC_PRIVATE"
		}) {
			defined[key.Name] = true
		}
	}
	return defined
}

func (a *Advisor) staticDefines(entry vfs.Entry, wanted map[string]bool) map[string]bool {
	file, err := a.System.Root.Open(entry)
	if err != nil {
		return nil
	}
	defer file.Close()
	index, _ := archive.ArIndex(file, entry.Info.Size())
	defined := map[string]bool{}
	for _, name := range index {
		if wanted[name] {
			defined[strings.Clone(name)] = true
		}
	}
	return defined
}

// Cover picks few suppliers that together define the most of names. It returns
// a line about each, and the linker flags that would add them.
func (a *Advisor) Cover(suppliers []*Supplier, names []string) (lines, flags []string) {
	const mostSuppliers = 6
	left := slices.Clone(names)
	for len(lines) < mostSuppliers {
		var best *Supplier
		var bestNames []string
		for _, s := range suppliers {
			defined := slices.DeleteFunc(slices.Clone(left), func(name string) bool { return !s.Defines[name] })
			if len(defined) > len(bestNames) || len(defined) == len(bestNames) && best != nil && s.before(best) {
				best, bestNames = s, defined
			}
		}
		if best == nil {
			break
		}
		what := text.Some(DemangleAll(bestNames), 2)
		if len(bestNames) == len(names) && len(names) > 1 {
			what = "these"
		}
		lines, flags = append(lines, fmt.Sprintf("%s defines %s", a.Show(best.Path), what)), a.appendFlags(flags, best)
		left = slices.DeleteFunc(left, func(name string) bool { return best.Defines[name] })
	}
	return lines, flags
}

// before prefers what can be linked by name, then a shared library to its
// static one, then a library to its variants such as libexpatw, then the
// smaller: a large one has likely swallowed the other.
func (s *Supplier) before(other *Supplier) bool {
	if (s.linkName == "") != (other.linkName == "") {
		return s.linkName != ""
	}
	if s.linkName == other.linkName && path.Ext(s.Path) != path.Ext(other.Path) {
		return path.Ext(s.Path) != ".a"
	}
	if x, y := s.linkName, other.linkName; x != y && (strings.HasPrefix(x, y) || strings.HasPrefix(y, x)) {
		return len(x) < len(y)
	}
	return cmp.Or(cmp.Compare(s.size, other.size), cmp.Compare(len(s.Path), len(other.Path))) < 0
}

func (a *Advisor) appendFlags(flags []string, s *Supplier) []string {
	dir := path.Dir(s.Path)
	isSearched := slices.ContainsFunc(a.linkerDirs(), func(known string) bool { return a.System.Root.Real(known) == dir })
	if flag := text.ShellWord("-L" + path.Dir(a.Show(s.Path))); !isSearched && !slices.Contains(flags, flag) {
		flags = append(flags, flag)
	}
	return append(flags, text.ShellWord("-l"+cmp.Or(s.linkName, ":"+path.Base(s.Path))))
}

// linkerDirs lists where the linker looks by itself.
func (a *Advisor) linkerDirs() (dirs []string) {
	for _, dir := range slices.Concat(a.Setup.Dirs, a.System.Glob("/usr/lib/gcc/"+a.Setup.Arch.Triplet+"/*"), []string{"/usr/local/lib"}) {
		dirs = append(dirs, a.System.Sysroot+dir)
	}
	return dirs
}
