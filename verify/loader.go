package verify

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// What a release of glibc or musl cannot load, though every file is there.

func (in *inspection) loaderName() string {
	return fmt.Sprintf("%s %s on %s", in.ELF.Libc, in.ELF.Version, in.where())
}

// checkRelocations finds relocations that the loader would not apply.
func checkRelocations(in *inspection, o *load.Object) {
	if kind, found := in.ELF.UnknownRelocation(o.ELF); found {
		name := elf.R_X86_64(kind).String()
		if o.ELF.Machine == elf.EM_AARCH64 {
			name = elf.R_AARCH64(kind).String()
		}
		in.report(o, problem{code: code.UnknownRelocation, cause: o.Real, severity: Error,
			message: fmt.Sprintf("%s has a relocation of type %s, at which %s stops", in.label(o), name, in.loaderName()),
			fix:     "build it with a toolchain for the target's C library"})
	}
	if table, found := in.ELF.IgnoredTable(o.ELF); found {
		in.report(o, problem{code: code.UnknownRelocation, cause: o.Real, severity: Error, fix: "link it without " + table.Flag,
			message: fmt.Sprintf("%s has its relocations in a %s table, which %s does not read, so the program crashes", in.label(o), table.Name, in.loaderName())})
	}
}

// checkLibc finds a libc that is not the loader's own.
func checkLibc(in *inspection, _ *load.Object) {
	loaded, release := in.ELF.SeparateLibc()
	libc := in.ObjectOf(loaded)
	if release == "" || libc == nil || libc.Index < in.Base {
		return
	}
	p := problem{code: code.ForeignLibc, cause: libc.Real, severity: Error, library: libc.Image.Soname(),
		message: fmt.Sprintf("%s is of glibc %s, and the loader on %s is of %s; the two work only as a pair",
			in.label(libc), release, in.where(), cmp.Or(in.ELF.Version, "a release before 2.33")),
		fix: "take it out of the search path, so that the loader's own is used"}
	// A loader that does not state its release is older than 2.33.
	mayMatch := release == in.ELF.Version || in.ELF.Version == "" && rules.CompareNumbers(release, "2.33") < 0
	if _, inTree := in.NameAt(libc.Real); mayMatch && (!inTree || libc.Route == load.BySystem || libc == in.Main()) {
		return
	}
	if mayMatch {
		p.severity = Warning
		p.message = fmt.Sprintf("%s is a private copy of glibc %s, and works only while the loader on %s is of the same build", in.label(libc), release, in.where())
	}
	in.report(cmp.Or(libc.Parent, libc), p)
}

// unwindingCalls are the functions for which glibc opens libgcc_s. It aborts the
// program if that fails.
var unwindingCalls = []string{"pthread_cancel", "pthread_exit", "thrd_exit"}

// checkUnwinder finds a file that ends threads, on a target without libgcc_s.
func checkUnwinder(in *inspection, o *load.Object) {
	const unwinder = "libgcc_s.so.1"
	var calls []string
	for _, imp := range o.ELF.Imports {
		if slices.Contains(unwindingCalls, imp.Name) && !imp.Weak {
			calls = append(calls, imp.Name)
		}
	}
	libc := slices.IndexFunc(in.Objects, func(o *load.Object) bool { return o.Image.Soname() == "libc.so.6" })
	if len(calls) == 0 || libc < 0 {
		return
	}
	if _, need := in.OpenByName(in.Objects[libc], unwinder); !need.Found() {
		in.report(o, problem{code: code.MissingLibrary, cause: unwinder + " for threads", severity: Warning, library: unwinder, symbols: calls,
			message: fmt.Sprintf("%s is not on %s; glibc opens it to end a thread, and aborts the program if it cannot", unwinder, in.where()),
			fix:     "install it (on Debian and Ubuntu: apt install libgcc-s1), or link with -Wl,--no-as-needed -lgcc_s and ship it"})
	}
}
