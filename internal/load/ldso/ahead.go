package ldso

// The loader works in order, but most of the model's time goes into parsing
// libraries and looking up symbols, and both are remembered. So that work is done
// ahead on every core, and the ordered walk then finds it done.

import (
	"context"

	"github.com/bundle/bundle/internal/base/parallel"
)

// readAhead parses the libraries that some objects need, unless that has been
// done for their names before.
func (p *Process) readAhead(objects []*Loaded) {
	type need struct {
		by   *Loaded
		name string
	}
	var needs []need
	for _, l := range objects {
		if l.readAhead.Swap(true) {
			continue
		}
		for _, name := range l.Needed {
			if _, seen := p.System.namesReadAhead.LoadOrStore(name, true); !seen && p.byName[name] == nil {
				needs = append(needs, need{l, name})
			}
		}
	}
	inParallel(needs, func(n need) { p.search(n.by, n.name) })
}

// bindAhead looks up the imports of the objects that no process has bound yet.
func (p *Process) bindAhead() {
	var unbound []*Loaded
	for _, l := range p.Scope {
		if !l.boundAhead.Swap(true) {
			unbound = append(unbound, l)
		}
	}
	inParallel(unbound, func(l *Loaded) { p.leftover(l) })
}

// inParallel leaves a few items to the ordered walk, as goroutines would cost more.
func inParallel[T any](items []T, job func(T)) {
	const fewest = 4
	if len(items) < fewest {
		return
	}
	_ = parallel.Each(context.Background(), items, func(item T) error { // no job fails
		job(item)
		return nil
	})
}
