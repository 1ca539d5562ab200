package verify

import (
	"cmp"
	"context"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load"
)

// examine checks programs with all that they load, plugins in their host's scope,
// and on their own the libraries that nothing else loads.
func (d *deployment) examine(ctx context.Context) (problems []*problem, _ error) {
	queue, err := d.Queue()
	if err != nil {
		return nil, err
	}
	for _, check := range fileChecks {
		problems = append(problems, check(d)...)
	}
	var all []*inspection
	d.addStaticUses()
	inspectEach := func(binaries []*subject.Loadable, inspect func(*subject.Loadable) (*inspection, error)) (processes []*load.Process, _ error) {
		inspections, err := parallel.Map(ctx, binaries, inspect)
		for _, in := range inspections {
			queue.MarkLoaded(in.Process)
			processes, all = append(processes, in.Process), append(all, in)
			d.addUses(in)
			err = cmp.Or(err, in.unreadable)
		}
		return processes, err
	}
	programs, err := inspectEach(queue.Programs, func(program *subject.Loadable) (*inspection, error) { return d.inspectAlone(program, linked, false) })
	if err != nil {
		return nil, err
	}
	plugins, err := d.findPlugins(queue, programs)
	if err != nil {
		return nil, err
	}
	// A file that the user named is checked on its own, whatever else loads it.
	always := func(library *subject.Loadable) bool { return d.Files != nil || plugins[library] != nil }
	for len(queue.Libraries) > 0 && err == nil {
		_, err = inspectEach(queue.Next(always), func(library *subject.Loadable) (*inspection, error) {
			in, err := d.inspectLibrary(library, plugins[library], programs)
			// Without any program, a module is what the user wants to know about.
			if err == nil && in.role != linked && (len(programs) > 0 || plugins[library] != nil) {
				in.optionalPlugin = d.Label(library.Name)
			}
			return in, err
		})
	}
	checkStaticTLSTotal(all)
	for _, in := range all {
		problems = append(problems, in.problems...)
	}
	return problems, err
}

func (d *deployment) inspectAlone(binary *subject.Loadable, as role, knownPlugin bool) (*inspection, error) {
	p, err := d.Load(binary)
	if err != nil {
		return nil, err
	}
	return d.inspect(p, as, knownPlugin), nil
}
