package launch

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/object/stub"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// A setting is a variable of one program's stub.
type setting struct {
	stub.Variable
	reason string // empty if the user asked for it
}

var stubModes = map[manifest.VariableMode]stub.Mode{
	manifest.IfUnset: stub.IfUnset, manifest.Override: stub.Override, manifest.Prepend: stub.Prepend, manifest.Append: stub.Append,
}

func (s setting) describe() manifest.SetVariable {
	described := manifest.SetVariable{Name: s.Source, Value: s.Value, Reason: s.reason}
	if s.Name != s.Source {
		described.PrivateName = s.Name
	}
	for mode, stubMode := range stubModes {
		if stubMode == s.Mode {
			described.Mode = mode
		}
	}
	return described
}

// assignVariables works out each program's variables, and returns the renames
// that the private ones call for.
func assignVariables(bundle *plan.Bundle, programs []*program) (renames []rename, _ error) {
	asked := append(usersVariables(bundle.Request), bundle.Variables...)
	isPrivate := map[string]bool{}
	for _, v := range asked {
		for _, file := range v.PrivateIn {
			renames, isPrivate[v.Name] = lists.AppendNew(renames, rename{bundle.Tree.Real(file), v.Name}), true
		}
	}
	wanted, err := matchPrograms(bundle, programs, asked)
	if err != nil {
		return nil, err
	}
	var kept, dropped []string
	for _, p := range programs {
		var names []string
		for _, v := range wanted[p] {
			names = lists.AppendNew(names, v.Name)
		}
		for _, name := range names {
			same := lists.Filter(wanted[p], func(v plan.Variable) bool { return v.Name == name })
			p.set(same, isPrivate[name] || p.hadPrivate(name))
		}
		keeps, drops := p.inherit(names, len(bundle.Request.Environment) == 0)
		kept, dropped = lists.AppendNew(kept, keeps...), lists.AppendNew(dropped, drops...)
	}
	if len(kept) > 0 {
		bundle.Note(code.EarlierStub, "variables that the input was packed with are still set: "+text.Some(kept, 8), "")
	}
	if len(dropped) > 0 {
		bundle.Warn(code.EarlierStub, "variables that the input was packed with are no longer set: "+text.Some(dropped, 8), "to keep them, give them again with --env")
	}
	noteUnreached(bundle)
	return renames, nil
}

func usersVariables(request *plan.Request) (variables []plan.Variable) {
	for _, name := range slices.Sorted(maps.Keys(request.Environment)) {
		v := request.Environment[name]
		variables = append(variables, plan.Variable{Name: name, Value: v.Value, Mode: v.Mode, Programs: v.Programs})
	}
	return variables
}

// matchPrograms returns the variables that are asked for each program. Those of
// the user have to reach one.
func matchPrograms(bundle *plan.Bundle, programs []*program, asked []plan.Variable) (map[*program][]plan.Variable, error) {
	if len(asked) == 0 {
		return nil, nil
	}
	names := map[string][]string{}
	for file := range bundle.Tree.Files() {
		real := bundle.Tree.Real(file.Path)
		names[real] = append(names[real], file.Path, path.Base(file.Path))
	}
	wanted := map[*program][]plan.Variable{}
	for _, v := range asked {
		patterns, covered := v.Programs, map[*program]bool{}
		if len(patterns) == 0 {
			patterns = []string{"**"}
		}
		for _, pattern := range patterns {
			matching := lists.Filter(programs, func(p *program) bool {
				return slices.ContainsFunc(names[p.Path], func(name string) bool { return name == pattern || doublestar.MatchUnvalidated(pattern, name) })
			})
			if len(matching) == 0 && v.Reason == "" {
				return nil, noProgram(v, pattern, programs)
			}
			for _, p := range matching {
				covered[p] = true
			}
		}
		for p := range covered {
			wanted[p] = append(wanted[p], v)
		}
	}
	return wanted, nil
}

func noProgram(v plan.Variable, pattern string, programs []*program) error {
	if len(programs) == 0 {
		return fmt.Errorf("%s cannot be set, as the bundle has no compiled program; a library sees the variables of the program that loads it", v.Name)
	}
	var paths []string
	for _, p := range programs {
		paths = append(paths, p.Path)
	}
	return fmt.Errorf("%s is for %q, which matches no compiled program of the bundle; it has %s", v.Name, pattern, text.Some(paths, 8))
}

// set adds the variable that some requests of one name ask for. The first wins,
// which is the user's if there is one; other directories to add are joined to it.
func (p *program) set(requests []plan.Variable, isPrivate bool) {
	first := requests[0]
	mode, values := cmp.Or(first.Mode, manifest.IfUnset), []string{first.Value}
	isPublic := len(first.PrivateIn) == 0
	for _, v := range requests[1:] {
		if first.Reason != "" && v.Mode == mode && (mode == manifest.Prepend || mode == manifest.Append) {
			values, isPublic = lists.AppendNew(values, v.Value), isPublic || len(v.PrivateIn) == 0
		}
	}
	s := setting{stub.Variable{Name: first.Name, Source: first.Name, Value: strings.Join(values, ":"), Mode: stubModes[mode], When: stub.Always}, first.Reason}
	if isPublic {
		p.settings = append(p.settings, s)
	}
	if isPrivate {
		s.Name = privateName(s.Source)
		p.settings = append(p.settings, s)
	}
}

// earlierVariables lists those that the program was packed with, but for the ones
// of its glibc, which are worked out anew.
func (p *program) earlierVariables() []stub.Variable {
	if p.earlier() == nil {
		return nil
	}
	return lists.Filter(p.earlier().Variables, func(v stub.Variable) bool { return v.When == stub.Always })
}

func (p *program) hadPrivate(name string) bool {
	return slices.ContainsFunc(p.earlierVariables(), func(v stub.Variable) bool { return v.Source == name && v.Name != name })
}

// inherit keeps the earlier variables that are not replaced. A private one always
// stays, as the files that read it have been changed.
func (p *program) inherit(replaced []string, keepPublic bool) (kept, dropped []string) {
	for _, v := range p.earlierVariables() {
		switch {
		case slices.Contains(replaced, v.Source):
		case keepPublic || v.Name != v.Source:
			p.settings, kept = append(p.settings, setting{v, "the input was packed with it"}), append(kept, v.Source)
		default:
			dropped = append(dropped, v.Source)
		}
	}
	return kept, dropped
}

// noteUnreached notes what the user's variables may have been meant for in vain.
func noteUnreached(bundle *plan.Bundle) {
	forAll := false
	for _, v := range usersVariables(bundle.Request) {
		forAll = forAll || len(v.Programs) == 0
		for item := range strings.SplitSeq(v.Value, ":") {
			name, below := strings.CutPrefix(item, stub.RootToken+"/")
			// The record, and so its directories, are added later.
			name = path.Clean(name)
			if below && bundle.Tree.Real(name) == "" && !strings.HasPrefix(manifest.RecordDir+"/", name+"/") {
				bundle.Note(code.VariablePath, fmt.Sprintf("%s names %s, which is not in the bundle", v.Name, name), "unless the program creates it, add it under contents")
			}
		}
	}
	if !forAll {
		return
	}
	var scripts []string
	for file, node := range bundle.Tree.Files() {
		if path.Dir(file.Path) == "bin" && file.Role == plan.RoleData && node.Content != nil && node.Mode&0o111 != 0 {
			scripts = append(scripts, file.Path)
		}
	}
	bundle.SayOfFiles(verify.Note, code.NoStub, scripts, "started without the variables, which only compiled programs get", "")
}
