package ldso

// ldconfig reads the files named lib*.so* or ld-*.so* in the directories of
// ld.so.conf and in the loader's own. It makes a link from each soname to the
// newest file that has it, and lists that link in the cache. So a file is found
// under its soname, whatever it is called, and under no other name.

import (
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

// cached returns the cache's candidate for a name, or "".
func (p *Process) cached(name string) string {
	file, s := p.cache[cacheKey(name)], p.System
	if !s.Reindexed || p.Libc == Musl {
		return file
	}
	for _, subdir := range append(slices.Clone(p.subdirs), "") {
		for _, dir := range s.ConfiguredDirs() {
			if candidate := path.Join(dir, subdir, name); candidate == file || s.isIndexed(candidate, p.Arch) {
				return candidate
			}
		}
	}
	return file
}

// isIndexed reports whether ldconfig lists a file under the name that it has.
func (s *System) isIndexed(file string, a *arch.Arch) bool {
	o, name := s.readForIndex(file), path.Base(file)
	if o == nil || arch.Of(&o.Header) != a {
		return false
	}
	// The link that the linker uses is listed too.
	isLinkerName := strings.HasSuffix(name, ".so") && strings.HasPrefix(o.Soname, name) && path.Base(s.Root.Real(file)) != name
	return o.Soname == name || o.Soname == "" || isLinkerName
}

// readForIndex returns nil for a file that ldconfig passes over.
func (s *System) readForIndex(file string) *Object {
	name := path.Base(file)
	if !strings.Contains(name, ".so") || !strings.HasPrefix(name, "lib") && !strings.HasPrefix(name, "ld-") {
		return nil
	}
	entry, err := s.Root.Resolve(file)
	if err != nil {
		return nil
	}
	o, err := s.Peek(entry)
	if err != nil {
		return nil
	}
	return o
}

// SonameLinks returns the links that ldconfig would add for some new files, with
// the names that they lead to. No directory in the files' paths is a link.
func (s *System) SonameLinks(files []string) map[string]string {
	configured := map[string]bool{}
	for _, dir := range s.ConfiguredDirs() {
		configured[s.Root.Real(dir)] = true
	}
	version := func(name string) string { return name[strings.Index(name, ".so")+len(".so"):] }
	links := map[string]string{}
	for _, file := range files {
		dir, name := path.Dir(file), path.Base(file)
		if !configured[dir] && !rules.IsSystemDir(dir) {
			continue
		}
		o := s.readForIndex(file)
		if o == nil || o.Soname == "" || strings.Contains(o.Soname, "/") {
			continue
		}
		link := path.Join(dir, o.Soname)
		if s.Root.Real(link) == "" && (links[link] == "" || rules.CompareNumbers(version(name), version(links[link])) > 0) {
			links[link] = name
		}
	}
	return links
}
