package verify

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// A plugin is a library that is known to be loaded by dlopen.
type plugin struct {
	host   *ldso.Process // nil if it is not known
	caller *ldso.Loaded
	group  *[]string // paths of the plugins that share its scope, itself included
}

// findPlugins returns the libraries that the options or a record call plugins.
func (s *scene) findPlugins(libraries []*subject.Member, hosts []*ldso.Process, loaded map[string]bool) (map[*subject.Member]*plugin, error) {
	plugins, byName := map[*subject.Member]*plugin{}, map[string]*subject.Member{}
	for _, m := range libraries {
		byName[m.Name] = m
	}
	for _, bundle := range s.Bundles {
		groups := map[string]*[]string{}
		for _, recorded := range bundle.Plugins {
			name, p := s.NameOf(bundle, recorded.Path), new(plugin)
			if recorded.Group != "" {
				if groups[recorded.Group] == nil {
					groups[recorded.Group] = new([]string)
				}
				p.group = groups[recorded.Group]
				*p.group = append(*p.group, s.Path(name))
			}
			if m := byName[name]; m != nil {
				plugins[m] = p
				if recorded.Host != "" {
					p.host, p.caller, _ = s.hostAt(s.Path(s.NameOf(bundle, recorded.Host)), hosts) // a lost host is a modified file
				}
			}
		}
	}
	named, err := s.namedHost(hosts)
	if err != nil {
		return nil, err
	}
	for _, m := range libraries {
		unneeded := !loaded[s.root().Real(s.Path(m.Name))]
		if s.matchesPlugin(m.Name) || len(s.Plugins) == 0 && s.PluginHost != "" && unneeded {
			plugins[m] = named
		}
	}
	return plugins, nil
}

func (s *scene) matchesPlugin(name string) (matched bool) {
	for _, pattern := range s.Plugins {
		for _, spelling := range []string{name, path.Base(name), path.Join(s.Name, name), s.Label(name), s.Path(name)} {
			if doublestar.MatchUnvalidated(path.Clean(pattern), path.Clean(spelling)) {
				s.usedPatterns.add(pattern)
				matched = true
			}
		}
	}
	return matched
}

// namedHost finds the program of the options: in the subject, else on the target.
func (s *scene) namedHost(hosts []*ldso.Process) (*plugin, error) {
	p := new(plugin)
	if s.PluginHost == "" {
		return p, nil
	}
	file := s.PluginHost
	if real, err := vfs.RealPath(file); err == nil && s.Dir != "" && vfs.Contains(s.Dir, real) {
		file = s.Path(vfs.Relative(s.Dir, real))
	} else if err == nil && s.InPlace {
		file = real
	}
	for _, m := range s.members {
		if m.Name == path.Clean(file) || path.Base(m.Name) == file && m.Kind == elffile.Program {
			file = s.Path(m.Name)
		}
	}
	var err error
	if p.host, p.caller, err = s.hostAt(path.Join("/", file), hosts); err != nil {
		return nil, fmt.Errorf("the plugin host %s: %w", s.PluginHost, err)
	}
	return p, nil
}

// hostAt returns a process that holds the file, and the file's place in it.
func (s *scene) hostAt(file string, hosts []*ldso.Process) (*ldso.Process, *ldso.Loaded, error) {
	real := s.root().Real(file)
	for _, host := range hosts {
		if i := slices.IndexFunc(host.Scope, func(l *ldso.Loaded) bool { return l.Real == real }); i >= 0 {
			return host, host.Scope[i], nil
		}
	}
	host, err := s.loadPath(file, false)
	if err != nil {
		return nil, nil, err
	}
	return host, host.Main(), nil
}

func (s *scene) inspectLibrary(m *subject.Member, known *plugin, hosts []*ldso.Process) (*inspection, error) {
	files := []string{s.Path(m.Name)}
	if known != nil && known.group != nil {
		files = *known.group
	}
	if known != nil && known.host != nil {
		return s.inspect(known.host.Dlopen(known.caller, files...), true), nil
	}
	alone, err := s.load(m)
	if err != nil {
		return nil, err
	}
	isModule := known != nil || s.isModule(m)
	best := s.inspect(alone, isModule)
	if !isModule || best.errors() == 0 {
		return best, nil
	}
	for _, host := range hosts {
		if best.errors() > 0 && s.couldHost(host, best) {
			if hosted := s.inspect(host.Dlopen(host.Main(), files...), true); hosted.errors() < best.errors() {
				best = hosted
			}
		}
	}
	if host := s.label(best.Main()); best.Base > 0 && known == nil {
		best.sightings = append(best.sightings, &sighting{code: code.PluginHost, key: host, severity: Note, scene: s, file: s.Label(m.Name),
			word: says("modules were checked in the scope of "+host+", which defines symbols that they use", "")})
	}
	return best, nil
}

var publicDir = regexp.MustCompile(`(^|/)(lib(32|64)?(/[^/]+-linux-[^/]+)?|\.libs|\.)$`)

// isModule tells what is meant for dlopen from what is meant to be linked, and
// must therefore stand on its own.
func (s *scene) isModule(m *subject.Member) bool {
	if bundle, file := s.Recorded(m.Name); bundle != nil && path.Dir(file.Path) == "lib/"+bundle.Name {
		return m.Soname == ""
	}
	dir := path.Dir(m.Name)
	return m.Soname == "" || !strings.HasPrefix(m.Soname, "lib") || s.Files == nil && !publicDir.MatchString(dir) && !strings.Contains(m.Soname, ".so.") ||
		rules.IsPlugin(m.Name)
}

// couldHost reports whether a program, or a library of the subject that it
// loads, supplies anything that a module lacks.
func (s *scene) couldHost(host *ldso.Process, module *inspection) bool {
	for _, l := range host.Scope {
		if !s.isOurs(l) {
			continue
		}
		for _, problem := range module.sightings {
			defines := func(imp elffile.Import) bool { return l.Satisfies(host.Libc, imp) }
			if problem.severity == Error && (slices.ContainsFunc(problem.imports, defines) || problem.library != "" && problem.library == l.Soname) {
				return true
			}
		}
	}
	return false
}

// checkDlopen follows what an object says that it opens, and notes one that
// says nothing.
func (in *inspection) checkDlopen(l *ldso.Loaded) {
	notes := l.DlopenNotes()
	for _, note := range notes {
		if slices.ContainsFunc(note.Sonames, func(name string) bool { return in.Find(l, name).Path != "" }) {
			continue
		}
		need := &ldso.Need{Name: note.Sonames[0], Search: in.Find(l, note.Sonames[0])}
		if note.Priority == ldso.Required {
			in.report(l, in.judgeAbsence(l, need))
		} else if in.target != nil {
			in.report(l, sighting{code: code.AbsentLibrary, key: need.Name + " for a feature", severity: Note, library: need.Name, word: says(
				fmt.Sprintf("%s is not on %s, so the feature %q is disabled", need.Name, in.where(), note.Feature), "")})
		}
	}
	if len(notes) == 0 && l.CallsDlopen() && !in.hasKnownPlugins(l) {
		in.report(l, sighting{code: code.UncheckedDlopen, severity: Note, word: wordUncheckedDlopen})
	}
}

func wordUncheckedDlopen(f *Finding, _ []*sighting) {
	who := f.File
	if f.Files != nil {
		who = text.Count(len(f.Files), "file")
	}
	f.Message, f.Chain, f.Fix = fmt.Sprintf("what %s may load with dlopen was not checked", who), nil, "name such libraries with --plugin"
}

func (in *inspection) hasKnownPlugins(l *ldso.Loaded) bool {
	if bundle, file := in.recorded(l); bundle != nil {
		return bundle.HasPlugins(file.Path)
	}
	return l == in.Main() && len(in.Plugins) > 0
}

// A patternSet records which patterns have matched, from any goroutine.
type patternSet struct{ used sync.Map }

func (set *patternSet) add(pattern string) { set.used.Store(pattern, true) }

func (r *run) unusedPatterns() (findings []Finding) {
	patterns := slices.Clone(r.Plugins)
	for _, external := range r.External {
		patterns = append(patterns, external.Name)
	}
	for _, pattern := range patterns {
		if _, used := r.usedPatterns.used.Load(pattern); !used {
			findings = append(findings, Finding{Code: code.UnusedPattern, Severity: Warning, Message: fmt.Sprintf("%q matches no library", pattern)})
		}
	}
	return findings
}
