package relocate

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// A machoResolver loads each slice of each input as dyld would have at the build.
type machoResolver struct {
	*resolver
	dyld     *dyld.System
	followed map[*binary]map[*dyld.Image]bool
	// programRPaths holds the directories that the programs search, once those are resolved.
	programRPaths []string
}

func (r *resolver) resolveMachO(ctx context.Context) error {
	m := &machoResolver{resolver: r, followed: map[*binary]map[*dyld.Image]bool{}}
	m.dyld = &dyld.System{Root: r.root, Store: &r.machoStore, Redirect: m.redirect}
	programs := func(b *binary) bool { return b.isProgram() }
	if err := cmp.Or(m.loadEach(ctx, programs), m.addPlugins()); err != nil {
		return err
	}
	for _, program := range m.programs() {
		m.programRPaths = appendNew(m.programRPaths, program.rpathDirs()...)
	}
	return m.loadEach(ctx, func(*binary) bool { return true })
}

// rpathDirs returns the directories of this machine that a binary's rpaths name.
func (b *binary) rpathDirs() (dirs []string) {
	for _, slice := range b.macho.Slices {
		for _, entry := range slice.RPaths {
			if token, rest, _ := strings.Cut(entry, "/"); token == "@loader_path" || token == "@executable_path" && b.isProgram() {
				entry = path.Dir(b.source.Path) + "/" + rest
			}
			if path.IsAbs(entry) {
				dirs = appendNew(dirs, entry)
			}
		}
	}
	return dirs
}

// loadEach also loads what is added on the way, so that every slice of a
// vendored file is followed, whether or not a program has that architecture.
func (m *machoResolver) loadEach(ctx context.Context, wanted func(*binary) bool) error {
	for i := 0; i < len(m.binaries); i++ {
		b := m.binaries[i]
		for _, image := range b.macho.Loadable() {
			if m.followed[b][image] || !wanted(b) {
				continue
			}
			p, err := m.dyld.Load(b.source.Path, image)
			if err != nil {
				return fmt.Errorf("%s: %w", b.source.Path, err)
			}
			if err := cmp.Or(context.Cause(ctx), m.follow(ctx, b, p.Main())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *machoResolver) redirect(by *dyld.Loaded, name, found string) string {
	real, leaf := "", dyld.LeafName(name)
	if found != "" {
		real = m.root.Real(found)
	}
	if dyld.IsSystemPath(name) || m.finder.inputPaths[real] {
		return found
	}
	if file := m.finder.prefer(leaf, by.Real, real); file != "" || m.finder.isOwn(real) {
		return cmp.Or(file, found)
	}
	var candidates []string
	for _, dir := range m.system.LibraryPath {
		candidates = append(candidates, dir+"/"+leaf)
	}
	if m.sysroot != "" && path.IsAbs(name) {
		candidates = append(candidates, m.sysroot+name)
	}
	candidates = append(candidates, found, m.finder.seen[leaf])
	// A plugin may rely on its host's rpaths, and a bare name on the working directory.
	for _, dir := range m.programRPaths {
		candidates = append(candidates, dir+"/"+strings.TrimPrefix(name, "@rpath/"))
	}
	if !path.IsAbs(name) {
		candidates = append(candidates, path.Dir(by.Real)+"/"+name)
	}
	for _, file := range candidates {
		if file != "" && m.finder.isUsable(file) {
			return file
		}
	}
	return found
}

func (m *machoResolver) follow(ctx context.Context, b *binary, l *dyld.Loaded) error {
	if m.followed[b] == nil {
		m.followed[b] = map[*dyld.Image]bool{}
	}
	if m.followed[b][l.Image] {
		return nil
	}
	m.followed[b][l.Image], b.resolved = true, true
	for i := range l.Needs {
		n := &l.Needs[i]
		lib, err := m.libraryFor(ctx, n)
		if err != nil {
			return err
		}
		if lib.class.IsShipped() && lib.provider == nil {
			if err := m.reportMissing(l, n); err != nil {
				return err
			}
			continue
		}
		b.needs = append(b.needs, &need{written: n.Path, library: lib, optional: n.Weak})
		if lib.provider != nil {
			err = m.follow(ctx, lib.provider, n.Provider)
		} else {
			m.standInClosure(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *machoResolver) standInClosure(n *dyld.Need) {
	if name := dyld.LeafName(n.Path); n.Provider != nil && m.standIns[name] == "" {
		m.standIns[name] = n.Provider.Real
		for i := range n.Provider.Needs {
			m.standInClosure(&n.Provider.Needs[i])
		}
	}
}

func (m *machoResolver) libraryFor(ctx context.Context, n *dyld.Need) (lib *library, err error) {
	name, from := dyld.LeafName(n.Path), provenance{system: n.Library != nil || dyld.IsSystemPath(n.Path)}
	if n.Provider != nil && !from.system {
		from.path, from.own = n.Provider.Real, m.finder.isOwn(n.Provider.Real)
	}
	from.weakAndAbsent = n.Weak && !n.Found() && len(n.Search.Skipped) == 0
	key := [2]string{name, fmt.Sprint(from)}
	if known := m.decided[key]; known != nil {
		return known, nil
	}
	if lib, err = m.decider.decide(path.Base(name), from); err != nil {
		return nil, err
	}
	lib.name, m.decided[key] = name, lib
	if from.path != "" {
		lib.source, _ = m.root.Resolve(from.path)
		lib.version = n.Provider.ID.Current.String()
		m.finder.remember(name, from.path)
	}
	if lib.class.IsShipped() && from.path == "" {
		return lib, nil
	}
	if m.libraries = append(m.libraries, lib); !lib.class.IsShipped() {
		if lib.class == manifest.Declared && len(m.ExternalPath) == 0 {
			m.checkDeclaredName(n)
		}
		return lib, nil
	}
	if lib.provider, err = m.binaryAt(lib.source, lib.class); err != nil {
		return nil, err
	}
	return lib, m.takeFramework(ctx, lib.provider)
}

var installedPlace = regexp.MustCompile(`^/(opt|usr|Library|Applications|sw|nix)/`)

// checkDeclaredName warns of a name by which no target would have the library.
func (m *machoResolver) checkDeclaredName(n *dyld.Need) {
	const fix = "say where it is at the target with --external-path"
	switch {
	case path.IsAbs(n.Path) && !installedPlace.MatchString(n.Path):
		m.say(verify.Warning, code.BuildPath, n.Path+" is not shipped, and stays named by that path, which only the build is likely to have", fix)
	case !path.IsAbs(n.Path) && !n.Weak:
		m.say(verify.Warning, code.MissingLibrary, n.Path+" is declared, but macOS has no default directories in which it would be found", fix)
	}
}

func (m *machoResolver) reportMissing(by *dyld.Loaded, n *dyld.Need) error {
	if m.incomplete = true; m.missing[n.Path] {
		return nil
	}
	m.missing[n.Path] = true
	f := verify.Finding{
		Code: code.MissingLibrary, Severity: verify.Error, Library: n.Path, File: by.Real,
		Message:  n.Path + " was not found on the build host",
		Searched: n.Search.Describe(by, func(l *dyld.Loaded) string { return path.Base(l.Path) }),
		Fix:      "name its directory with --library-path, or leave it to the target with --external " + text.ShellWord(path.Base(n.Path)),
	}
	for _, l := range by.Chain() {
		f.Chain = append(f.Chain, path.Base(l.Path))
	}
	for _, skipped := range n.Search.Skipped {
		if skipped.Err != nil {
			return fmt.Errorf("%s: %w", skipped.Path, vfs.Cause(skipped.Err))
		}
		f.Message = fmt.Sprintf("%s cannot serve for %s: %s", skipped.Path, by.Arch, skipped.Reason)
		f.Fix = "use a build of it for every architecture of the programs"
	}
	m.findings = append(m.findings, f)
	return nil
}

// takeFramework ships the whole framework that a binary lies in, if it does.
func (m *machoResolver) takeFramework(ctx context.Context, b *binary) error {
	end := strings.LastIndex(b.source.Path, ".framework/")
	if end < 0 || b.kept {
		return nil
	}
	top := b.source.Path[:end+len(".framework")]
	return m.inputs.walk(ctx, top, func(file string, entry fs.DirEntry) error {
		dest := m.inputs.files.landing(path.Join(m.privateDir(), vfs.Relative(path.Dir(top), file)))
		node, source, err := readNode(file, entry)
		if err != nil {
			return err
		}
		if node.Content != nil {
			inner, err := m.readBinary(source)
			if err != nil {
				return err
			}
			if inner != nil && inner.macho != nil {
				inner, _ = m.binaryAt(source, b.class)
				inner.dest, inner.kept = dest, true
			}
		}
		return m.inputs.files.put(dest, node, file)
	})
}

// addPlugins adds those that the user names, and those that a rule expects
// beside a program. Whether they load is for the verification to say.
func (m *machoResolver) addPlugins() error {
	for _, b := range slices.Clone(m.binaries) {
		if err := m.takeFramework(context.Background(), b); err != nil {
			return err
		}
	}
	hosts, err := m.namedHosts()
	if err != nil {
		return err
	}
	for _, pattern := range m.Plugins {
		modules, err := m.namedModules(pattern)
		if err != nil {
			return err
		}
		for _, module := range modules {
			how := &plugin{path: module.paths[0], reason: "asked for by --plugin " + text.ShellWord(pattern)}
			if len(hosts) > 0 {
				how.anchors = nearestFirst(hosts, module)[:1]
				how.caller = how.anchors[0]
			}
			if _, err := m.admitPlugin(module, how); err != nil {
				return err
			}
		}
	}
	for i := range rules.Plugins() {
		if err := m.addBesidePrograms(&rules.Plugins()[i]); err != nil {
			return err
		}
	}
	return nil
}

func (m *machoResolver) addBesidePrograms(rule *rules.PluginRule) error {
	hasLoader := slices.ContainsFunc(m.libraries, func(lib *library) bool {
		stem, _, _ := strings.Cut(lib.name, ".")
		return lib.provider != nil && rules.MatchAny(rule.Loaders, stem+".so")
	})
	if !hasLoader || rule.Beside != rules.BesideProgram {
		return nil
	}
	for _, program := range m.programs() {
		modules, err := m.modulesNear(rule, program)
		if err != nil {
			return err
		}
		for _, module := range modules {
			if b := m.byPath[module.source.Path]; b != nil && b.plugin != nil {
				b.plugin.anchors = append(b.plugin.anchors, program)
			} else if b == nil || !b.resolved {
				if _, err := m.admitPlugin(module, &plugin{anchors: []*binary{program}, caller: program, path: module.paths[0], reason: rule.Reason}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
