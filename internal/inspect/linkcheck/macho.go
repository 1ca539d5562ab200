package linkcheck

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/machofile"
)

func (l *Library) readMachO(r *io.SectionReader, member string) error {
	file, err := machofile.Read(r, r.Size())
	if err != nil {
		return err
	}
	for _, slice := range file.Slices {
		symbols, err := slice.ReadSymbols(r)
		if err != nil {
			return err
		}
		l.slice, l.options = slice, append(l.options, slice.LinkerOptions...)
		for name := range symbols.Exports() {
			l.defined[name] = true
		}
		// The linker wants a definition even for a weak import.
		for _, imp := range symbols.Imports {
			if l.users[imp.Name] == "" {
				l.users[imp.Name] = member
			}
		}
	}
	return nil
}

// darwinRuntime matches what Apple's headers and compiler refer to by themselves.
var darwinRuntime = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(__(stack_chk_\w+|\w+_chk|error|std(in|out|err)p|assert_rtn|maskrune|to(low|upp)er|darwin_\w+|chkstk_darwin|bzero|sincos\w+|exp10f?|mb_cur_max)|` +
		`_(DefaultRuneLocale|tlv_\w+|Unwind_\w+|Block_\w+|NSConcrete\w+)|memset_pattern\d+)$`)
})

// linuxOnly matches the names of glibc that say nothing about macOS.
var linuxOnly = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(_[^eE]|epoll_|[if]a?notify_|eventfd|signalfd|timer(fd)?_|memfd_|pidfd_|sched_[gs]et|mq_|argp_|obstack_|mall(inf|oc_[tu]|opt)|` +
		`pthread_(barrier|spin))|(_np|64)$|^(prctl|gettid|clone|unshare|setns|mremap|splice|sysinfo|fallocate|accept4|pipe2|dup3|ppoll|getrandom|getauxval|memalign|secure_getenv)$`)
})

// LinkMachO resolves the archive against libSystem, libc++, and the libraries of its
// own linker options, its .pc file and names. isStandard tells the names of the
// C library, for when there is no SDK to ask.
func (l *Library) LinkMachO(system *dyld.System, names []string, isStandard func(string) bool) (Result, error) {
	host := vfs.NewRoot(vfs.Host)
	t := &machoTrial{slice: l.slice, system: system, host: host, dirs: []string{l.Dir}, left: l.undefined()}
	flags, _ := (&trial{here: place{host, t.dirs[0]}}).packageFlags(linkName(l.Name))
	for _, name := range names {
		if real, err := vfs.RealPath(name); err == nil && strings.ContainsAny(name, "/.") {
			flags = append(flags, real)
		} else if t.exists(linkName(name)) {
			flags = append(flags, "-l"+linkName(name), "-framework", name)
		} else {
			return Result{}, fmt.Errorf("--link %s: no such library; give its path", name)
		}
	}
	flags = slices.Concat([]string{"-lSystem", "-lc++"}, strings.Fields(strings.Join(l.options, " ")), flags)
	for i, flag := range flags {
		if i > 0 && strings.HasSuffix(flags[i-1], "framework") {
			flag = "/System/Library/Frameworks/" + flag + ".framework/" + flag
		}
		if err := t.linkFlag(flag); err != nil {
			return Result{}, err
		}
	}
	var result Result
	for _, symbol := range slices.Sorted(maps.Keys(t.left)) {
		switch plain, _, _ := strings.Cut(strings.TrimPrefix(symbol, "_"), "$"); {
		case strings.HasPrefix(symbol, "section$") || strings.HasPrefix(symbol, "segment$") || toolchainSymbol().MatchString(plain):
		case system.SDK != nil || dyld.KnownFor(symbol) != nil:
			result.Undefined = append(result.Undefined, symbol)
		case !darwinRuntime().MatchString(plain) && (!isStandard(plain) || linuxOnly().MatchString(plain)):
			result.Unchecked = append(result.Unchecked, symbol)
		}
	}
	return result, nil
}

type machoTrial struct {
	slice  *machofile.Slice
	system *dyld.System
	host   *vfs.Root
	dirs   []string
	left   map[string]bool
}

// exists reports whether a name is that of a library beside the archive, or of the system's.
func (t *machoTrial) exists(name string) bool {
	beside := t.dirs[0] + "/lib" + name
	return t.host.Real(beside+".dylib") != "" || t.host.Real(beside+".a") != "" ||
		slices.ContainsFunc([]string{"/usr/lib/lib" + name + ".dylib", "/System/Library/Frameworks/" + name + ".framework/" + name}, func(file string) bool {
			library, _ := t.system.Library(file, t.slice)
			return library != nil || dyld.KnownAt(file) != nil
		})
}

func (t *machoTrial) linkFlag(flag string) error {
	flag = strings.Replace(strings.TrimPrefix(flag, "-Wl,"), "-weak-l", "-l", 1)
	switch {
	case strings.HasPrefix(flag, "-L"):
		t.dirs = append(t.dirs, flag[2:])
	case strings.HasPrefix(flag, "-l"):
		for _, dir := range t.dirs {
			if t.linkFile(dir+"/lib"+flag[2:]+".dylib") || t.linkFile(dir+"/lib"+flag[2:]+".a") {
				return nil
			}
		}
		return t.linkSystem("/usr/lib/lib" + flag[2:] + ".dylib")
	case strings.Contains(flag, "/"):
		if file := flag[strings.IndexByte(flag, '/'):]; !t.linkFile(file) {
			return t.linkSystem(path.Clean(file))
		}
	}
	return nil
}

func (t *machoTrial) take(defines func(symbol string) bool) {
	maps.DeleteFunc(t.left, func(symbol string, _ bool) bool { return defines(symbol) })
}

func (t *machoTrial) linkSystem(name string) error {
	if known := dyld.KnownAt(name); t.system.SDK == nil {
		t.take(func(symbol string) bool { return known != nil && dyld.KnownFor(symbol) == known })
		return nil
	}
	library, err := t.system.Library(name, t.slice)
	if library == nil && name == "/usr/lib/libSystem.dylib" {
		return t.linkSystem("/usr/lib/libSystem.B.dylib")
	}
	if library != nil {
		t.take(library.Exports)
	}
	return err
}

func (t *machoTrial) linkFile(name string) bool {
	entry, err := t.host.Resolve(name)
	if err != nil {
		return false
	}
	if object, err := dyld.ReadObject(t.host, entry); err == nil && object.Image(t.slice.Arch) != nil {
		t.take(func(symbol string) bool { _, ok := object.Image(t.slice.Arch).Export(symbol); return ok })
		return true
	}
	libraries, _ := Read(context.Background(), name)
	for _, other := range libraries {
		t.take(func(symbol string) bool {
			return other.slice != nil && other.slice.Arch == t.slice.Arch && other.defined[symbol]
		})
	}
	return len(libraries) > 0
}
