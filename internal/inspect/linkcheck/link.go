package linkcheck

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
)

// platformLibraries is what every program can link without installing anything.
var platformLibraries = []string{
	"libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1", "libmvec.so.1",
	"libstdc++.so.6", "libgcc_s.so.1",
}

// toolchainSymbol matches what comes from the linker, the start files, libgcc.a
// and libc_nonshared.a, none of which need be on the target.
var toolchainSymbol = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join([]string{
		`_init|_fini|_start|__sfp_handle_exceptions|_GLOBAL_OFFSET_TABLE_|_DYNAMIC|_TLS_MODULE_BASE_|\.TOC\.|__global_pointer\$|__dso_handle|__ehdr_start|__executable_start`,
		`_{0,2}(end|edata|etext)|__bss_start|__(start|stop)_\w+|__(pre)?(init|fini)_array_(start|end)|main`,
		`atexit|at_quick_exit|pthread_atfork|__stack_chk_fail_local|[fl]?stat(at)?(64)?|mknod(at)?`,
		`__cpu_\w+|__aarch64_\w+|__aeabi_\w+|__x86\.\w+\.\w+|__morestack\w*|__[a-z]+([qhsdtxb][ifc]){1,2}[0-9]?`,
	}, "|") + `)$`)
})

// Result is what is left after a trial link.
type Result struct {
	// Undefined lists the symbols that certainly need another library.
	Undefined []string
	// Unchecked lists those that an assumed system library of macOS may have.
	Unchecked []string
	// NotFound lists the libraries and pkg-config packages that were named in vain.
	NotFound []string
}

// A trial resolves an archive's symbols against one library after another.
type trial struct {
	system    *ldso.System
	arch      *arch.Arch
	undefined map[string]bool
	// here is the archive's own directory, which is on this machine.
	here   place
	dirs   []place
	linked map[vfs.ID]bool
}

// A place is a directory or file in one of the two roots.
type place struct {
	root *vfs.Root
	path string
}

func (p place) join(name string) place { return place{p.root, path.Join(p.path, name)} }
func (p place) exists() bool           { return p.root.Real(p.path) != "" }

// LinkELF resolves the archive against the platform, the libraries of its .pc file
// and those in names, which are as for -l or else paths.
func (l *Library) LinkELF(system *ldso.System, setup *ldso.Setup, names []string) (Result, error) {
	host := vfs.NewRoot(vfs.Host)
	t := &trial{system: system, arch: l.Arch, undefined: l.undefined(), here: place{host, l.Dir}, linked: map[vfs.ID]bool{}}
	maps.DeleteFunc(t.undefined, func(name string, _ bool) bool { return toolchainSymbol().MatchString(name) })
	if !t.linkPlatform(setup) {
		return Result{}, fmt.Errorf("%s: the target has no C library for %s; name one that has with --target", l.Name, l.Arch.Name)
	}
	flags, missing := t.packageFlags(linkName(l.Name))
	if len(flags)+len(missing) > mostFlags {
		return Result{}, fmt.Errorf("%s: its .pc files name more than the limit of %d libraries, directories and packages", l.Name, mostFlags)
	}
	dirs := []place{t.placeOf(l.Dir)}
	for _, flag := range flags {
		if dir, ok := strings.CutPrefix(flag, "-L"); ok && path.IsAbs(dir) {
			dirs = append(dirs, t.placeOf(dir))
		}
	}
	t.dirs = append(dirs, t.dirs...)
	for _, name := range names {
		real, err := vfs.RealPath(name)
		if isPath := err == nil && strings.ContainsAny(name, "/."); isPath && !t.link(place{host, real}) {
			return Result{}, fmt.Errorf("--link %s: not a library for %s", name, l.Arch.Name)
		} else if !isPath && !t.linkFlag("-l"+linkName(name)) {
			return Result{}, fmt.Errorf("--link %s: no such library; give its path", name)
		}
	}
	for _, flag := range flags {
		// The archive's shared counterpart may contain the very library that is missing.
		if linkName(flag) != linkName(l.Name) && !slices.Contains(missing, flag) && !t.linkFlag(flag) {
			missing = append(missing, flag)
		}
	}
	if len(t.undefined) == 0 {
		return Result{}, nil
	}
	return Result{Undefined: slices.Sorted(maps.Keys(t.undefined)), NotFound: missing}, nil
}

// linkPlatform sets up the target's directories, and reports whether it has a C library.
func (t *trial) linkPlatform(setup *ldso.Setup) bool {
	s, triplet := t.system, t.arch.Triplet
	for _, dir := range slices.Concat(setup.Dirs, s.ConfiguredDirs(), s.Glob("/usr/lib/gcc/"+triplet+"/*"), []string{"/usr/local/lib", "/usr/" + triplet + "/lib"}) {
		t.dirs = append(t.dirs, place{s.Root, dir})
	}
	if !t.linkFile(platformLibraries[0]) && !t.link(place{s.Root, t.arch.MuslInterpreter()}) {
		return false
	}
	if !t.link(place{s.Root, t.arch.Interpreter}) {
		t.linkFile(path.Base(t.arch.Interpreter)) // that of a cross toolchain
	}
	for _, name := range platformLibraries[1:] {
		t.linkFile(name)
	}
	return true
}

// placeOf finds a path: on this machine if it comes with the archive, in the
// same prefix, and else on the target, which has to supply system libraries.
func (t *trial) placeOf(name string) place {
	if real := t.here.root.Real(name); vfs.Contains(path.Dir(t.here.path), real) && !rules.InSystemDir(real) {
		return place{t.here.root, name}
	}
	return place{t.system.Root, name}
}

// linkName turns libfoo.a, -lfoo and foo into foo.
func linkName(name string) string {
	if base := path.Base(name); path.Ext(base) == ".a" {
		return strings.TrimPrefix(strings.TrimSuffix(base, ".a"), "lib")
	}
	return strings.TrimPrefix(name, "-l")
}

// linkFlag acts on one linker flag, and reports whether what it names exists.
func (t *trial) linkFlag(flag string) bool {
	switch {
	case strings.HasPrefix(flag, "-l:"):
		return t.linkFile(flag[3:])
	case strings.HasPrefix(flag, "-l"):
		stem := "lib" + flag[2:]
		isPlatform := slices.ContainsFunc(platformLibraries, func(name string) bool { return strings.HasPrefix(name, stem+".so") })
		if isPlatform {
			return true
		}
		// Either may be linked, and only the static one shows its hidden symbols.
		isShared, isStatic := t.linkFile(stem+".so"), t.linkFile(stem+".a")
		return isShared || isStatic || t.linkVersioned(stem)
	case flag == "-fopenmp":
		return t.linkFile("libgomp.so.1")
	case path.IsAbs(flag):
		return t.link(t.placeOf(flag))
	}
	return true
}

func (t *trial) linkFile(name string) bool {
	return slices.ContainsFunc(t.dirs, func(dir place) bool { return t.link(dir.join(name)) })
}

// linkVersioned makes do with the run-time library where no development link is installed.
func (t *trial) linkVersioned(stem string) bool {
	for _, dir := range t.dirs {
		for _, entry := range dir.root.ReadDir(dir.path) {
			if strings.HasPrefix(entry.Name(), stem+".so.") && t.link(dir.join(entry.Name())) {
				return true
			}
		}
	}
	return false
}

// link takes the definitions of a shared library, archive or linker script, and
// reports whether the file is one.
func (t *trial) link(file place) bool {
	entry, err := file.root.Resolve(file.path)
	if err != nil || !entry.Info.Mode().IsRegular() {
		return false
	}
	if _, tried := t.linked[entry.ID()]; !tried {
		t.linked[entry.ID()] = true // a linker script may name itself
		t.linked[entry.ID()] = t.linkEntry(file, entry)
	}
	return t.linked[entry.ID()]
}

func (t *trial) linkEntry(file place, entry vfs.Entry) bool {
	object, err := ldso.ReadObject(file.root, entry)
	if file.root == t.system.Root && t.system.Known != nil {
		object, err = t.system.Object(entry)
	}
	if err != nil {
		return t.linkArchive(file, entry) || t.linkScript(file)
	}
	if arch.Of(&object.Header) != t.arch {
		return false
	}
	maps.DeleteFunc(t.undefined, func(name string, _ bool) bool {
		return slices.ContainsFunc(object.Symbols.Definitions(nil, elffile.NewKey(name)), func(def elffile.Definition) bool { return !def.Hidden })
	})
	return true
}

func (t *trial) linkArchive(file place, entry vfs.Entry) bool {
	opened, err := file.root.Open(entry)
	if err != nil {
		return false
	}
	defer opened.Close()
	index, err := archive.ArIndex(opened, entry.Info.Size())
	for _, name := range index {
		name, _, _ = strings.Cut(name, "@@")
		delete(t.undefined, name)
	}
	return err == nil
}

// linkScript follows the INPUT and GROUP commands of a file such as libncurses.so.
func (t *trial) linkScript(file place) bool {
	script, _ := file.root.ReadFile(file.path, 64<<10)
	if !bytes.Contains(script, []byte("INPUT")) && !bytes.Contains(script, []byte("GROUP")) {
		return false
	}
	for _, word := range regexp.MustCompile(`-l[\w+.-]+|[\w+./-]+\.(so[.0-9]*|a)\b`).FindAllString(string(script), -1) {
		switch {
		case strings.HasPrefix(word, "-l"):
			t.linkFlag(word)
		case path.IsAbs(word):
			t.link(t.placeOf(word))
		default:
			t.linkFile(word)
		}
	}
	return true
}
