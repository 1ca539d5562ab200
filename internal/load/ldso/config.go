package ldso

import (
	"path"
	"slices"
	"strings"
)

// SplitPreload splits the value of LD_PRELOAD.
func SplitPreload(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ':' || r == ' ' || r == '\t' })
}

// SplitLibraryPath splits the value of LD_LIBRARY_PATH.
func SplitLibraryPath(value string) []string {
	if value == "" {
		return nil
	}
	return strings.Split(value, ":")
}

// WithoutLibraryPath returns the process as it would search without LD_LIBRARY_PATH.
func (p *Process) WithoutLibraryPath() *Process {
	plain := *p
	plain.ignoresLibraryPath = true
	return &plain
}

// WithoutRedirect returns the process as it would search with no one's help.
func (p *Process) WithoutRedirect() *Process {
	plain := *p
	plain.ignoresRedirect = true
	return &plain
}

// WithoutPrivilege returns the process as it would search if it were not setuid.
func (p *Process) WithoutPrivilege() *Process {
	plain := *p
	plain.Secure = false
	return &plain
}

// libraryPath is LD_LIBRARY_PATH as this loader splits it.
func (p *Process) libraryPath() []string {
	users := p.System.LibraryPath
	if p.ignoresLibraryPath {
		users = nil
	}
	dirs := p.environment("LD_LIBRARY_PATH", users, SplitLibraryPath)
	if p.Libc == Musl {
		return dirs
	}
	return SplitLibraryPath(strings.ReplaceAll(strings.Join(dirs, ":"), ";", ":"))
}

// ConfiguredDirs lists the directories that ldconfig indexes. The loader itself
// never reads this configuration.
func (s *System) ConfiguredDirs() []string {
	s.confOnce.Do(func() {
		s.readConf("/etc/ld.so.conf", map[string]bool{})
		seen := map[string]bool{}
		s.confDirs = slices.DeleteFunc(s.confDirs, func(dir string) bool {
			repeated := seen[dir]
			seen[dir] = true
			return repeated
		})
	})
	return s.confDirs
}

func (s *System) readConf(name string, seen map[string]bool) {
	real := s.Root.Real(s.Sysroot + name)
	if seen[real] {
		return
	}
	seen[real] = true
	data, _ := s.Root.ReadFile(real, maxConfigSize)
	for _, line := range configLines(data) {
		if words := strings.Fields(line); words[0] == "include" {
			for _, pattern := range words[1:] {
				if !path.IsAbs(pattern) {
					pattern = path.Join(path.Dir(name), pattern)
				}
				for _, file := range s.Glob(pattern) {
					s.readConf(file, seen)
				}
			}
		} else if dir := path.Clean(line); path.IsAbs(dir) {
			s.confDirs = append(s.confDirs, dir)
		}
	}
}

// Glob returns the system's paths that match an absolute pattern.
func (s *System) Glob(pattern string) []string {
	const mostMatches = 1 << 14 // links that lead back up would multiply them without end
	matches := []string{""}
	for part := range strings.SplitSeq(pattern[1:], "/") {
		var next []string
		for _, dir := range matches {
			if !strings.ContainsAny(part, "*?[") {
				next = append(next, dir+"/"+part)
				continue
			}
			for _, entry := range s.Root.ReadDir(s.Sysroot + dir + "/") {
				if ok, _ := path.Match(part, entry.Name()); ok {
					next = append(next, dir+"/"+entry.Name())
				}
			}
		}
		matches = next[:min(len(next), mostMatches)]
	}
	return slices.DeleteFunc(matches, func(name string) bool { return s.Root.Real(s.Sysroot+name) == "" })
}

func configLines(data []byte) (lines []string) {
	for line := range strings.Lines(string(data)) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
