package verify

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules/code"
)

// Code of the initial-exec model reaches a thread-local variable at a fixed offset
// from the thread pointer, so the variable has to lie in the static TLS block that
// each thread gets when it starts. For what dlopen loads later, glibc keeps a
// little room in that block, which all plugins of a process share. musl keeps none.

// The room in glibc is at least leastTLSRoom bytes. Alignment can add to that.
const leastTLSRoom, mostTLSRoom = 1664, 1792

const staticTLSFix = "compile without -ftls-model=initial-exec, or link the program with those libraries"

// staticTLSUsers returns the objects that were loaded last, and whose variables
// have to lie in the static block. Every process has started with its C library.
func (in *inspection) staticTLSUsers() []*load.Object {
	isStatic := map[*ldso.Loaded]bool{}
	for _, o := range in.Added() {
		isStatic[o.ELF] = isStatic[o.ELF] || o.ELF.Relocations.StaticTLS
		for _, imp := range o.ELF.Relocations.StaticTLSImports {
			isStatic[in.ELF.Definer(o.ELF, imp)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(in.Added()), func(o *load.Object) bool {
		return !isStatic[o.ELF] || o.ELF == in.ELF.Interpreter.Provider || o.Image.Soname() == "libc.so.6"
	})
}

// checkStaticTLS finds a dlopen that has no room for its static TLS.
func checkStaticTLS(in *inspection, _ *load.Object) {
	if !in.isOpened() {
		return
	}
	users := in.staticTLSUsers()
	if in.ELF.Libc == ldso.Musl {
		for _, o := range users {
			in.report(o, problem{code: code.BadPlugin, cause: o.Real, severity: Error, fix: staticTLSFix,
				message: in.label(o) + " has initial-exec TLS, which musl cannot dlopen"})
		}
		return
	}
	total, sizes := in.sumTLS(users)
	if total <= leastTLSRoom {
		in.staticTLS = users
		return
	}
	plugin := in.Added()[0]
	p := problem{code: code.BadPlugin, cause: plugin.Real + " TLS", severity: Warning, nearby: sizes, fix: staticTLSFix,
		message: fmt.Sprintf("%s brings %d bytes of initial-exec TLS, and glibc keeps about %d for all that dlopen loads", in.label(plugin), total, leastTLSRoom)}
	// A host that is not known may link to the plugin's libraries itself.
	if in.Base > 0 && total > mostTLSRoom || in.knownPlugin && users[0] == plugin && plugin.ELF.TLSSize() > mostTLSRoom {
		p.severity = Error
	}
	in.report(plugin, p)
}

// checkStaticTLSTotal finds plugins that each fit, but not all in one process.
func checkStaticTLSTotal(inspections []*inspection) {
	users, seen := map[string][]*load.Object{}, map[[2]string]bool{}
	last := map[string]*inspection{}
	for _, in := range inspections {
		host := "" // named plugins whose host is not known are taken to share one
		if in.Base > 0 {
			host = in.Main().Real
		} else if !in.knownPlugin {
			continue
		}
		for _, o := range in.staticTLS {
			if key := [2]string{host, o.Real}; !seen[key] {
				seen[key], users[host], last[host] = true, append(users[host], o), in
			}
		}
	}
	for host, in := range last {
		if total, sizes := in.sumTLS(users[host]); total > leastTLSRoom {
			in.report(in.Added()[0], problem{code: code.BadPlugin, cause: host + " TLS total", severity: Warning, nearby: sizes, fix: staticTLSFix,
				message: fmt.Sprintf("the plugins together bring %d bytes of initial-exec TLS, and glibc keeps about %d, so not all can be opened in one process", total, leastTLSRoom)})
		}
	}
}

// sumTLS adds up the sizes of some objects' variables, and describes the largest.
func (in *inspection) sumTLS(objects []*load.Object) (total uint64, largest []string) {
	const mostNamed, largestCounted = 4, 1 << 40 // a damaged file must not make the sum wrap
	for i, o := range slices.SortedStableFunc(slices.Values(objects), func(a, b *load.Object) int { return cmp.Compare(b.ELF.TLSSize(), a.ELF.TLSSize()) }) {
		total += min(o.ELF.TLSSize(), largestCounted)
		if i < mostNamed {
			largest = append(largest, fmt.Sprintf("%s has %d bytes", in.label(o), o.ELF.TLSSize()))
		}
	}
	return total, largest
}
