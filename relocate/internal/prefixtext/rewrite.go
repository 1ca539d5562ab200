// Package prefixtext finds the absolute paths that an installed tree's files
// hold, and makes them relative where a format allows it.
package prefixtext

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// Move describes a tree that leaves the prefix that it was installed for.
type Move struct {
	// Prefixes are the absolute paths by which its files may know it.
	Prefixes []string
	// Has reports whether a name leads to something in the tree.
	Has func(name string) bool
	// Moved maps the old names of libraries that have become private to their new
	// ones, in PrivateDir.
	Moved      map[string]string
	PrivateDir string
	// RPath makes pkg-config give a search path for public libraries too.
	RPath bool
}

// relativize replaces a line's paths into the tree by paths from top. The bare
// prefix may well be someone else's, unless the line defines a prefix.
func (m *Move) relativize(line, top string) string {
	definesPrefix := strings.Contains(strings.ToLower(line), "prefix")
	var out strings.Builder
	done := 0
	for _, at := range occurrences([]byte(line), m.Prefixes, true) {
		inner := path.Clean(at.inner)
		if inner == "." && definesPrefix || inner != "." && (m.Has(inner) || m.Moved[inner] != "") {
			out.WriteString(line[done:at.start] + top)
			done = at.start + len(at.dir)
		}
	}
	return out.String() + line[done:]
}

var (
	pcLine     = regexp.MustCompile(`^\s*([\w.]+)\s*([:=])[ \t]*(.*?)(\s*)$`)
	pcLinked   = regexp.MustCompile(`(?:^|\s)-l(\S+)`)
	pcLibFile  = regexp.MustCompile(`\$\{libdir\}(/[^\s"']+)?`)
	pcVariable = regexp.MustCompile(`\$\{([\w.]+)\}`)
)

// PkgConfigPrefix returns the absolute prefix that a .pc file defines, or "".
func PkgConfigPrefix(text string) string {
	for line := range strings.Lines(text) {
		if match := pcLine.FindStringSubmatch(line); match != nil && match[1] == "prefix" && match[2] == "=" {
			if prefix := strings.Trim(match[3], `"'`); path.IsAbs(prefix) {
				return path.Clean(prefix)
			}
		}
	}
	return ""
}

// PkgConfig rewrites the .pc file that lies at name.
func (m *Move) PkgConfig(name, text string) string {
	top := strings.TrimSuffix("${pcfiledir}/"+vfs.Relative(path.Dir(name), "."), "/.")
	lines := slices.Collect(strings.Lines(text))
	for i, line := range lines {
		match := pcLine.FindStringSubmatch(line)
		if match != nil && match[1] == "prefix" && match[2] == "=" && slices.Contains(m.Prefixes, PkgConfigPrefix(line)) {
			// The other lines then follow --define-variable=prefix too.
			lines[i], top = "prefix="+top+match[4], "${prefix}"
		} else {
			lines[i] = m.relativize(line, top)
		}
	}
	return strings.Join(m.followLibraries(path.Dir(name), lines, top), "")
}

// followLibraries makes Libs name the directory of the shared library that it
// links, for the linker and for the loader.
func (m *Move) followLibraries(dir string, lines []string, top string) []string {
	libs := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "Libs:") })
	if libs < 0 {
		return lines
	}
	flags := strings.TrimPrefix(lines[libs], "Libs:")
	private, public := m.linkedDirs(dir, lines[:libs], flags)
	libdir := slices.IndexFunc(lines[:libs], func(line string) bool { return strings.HasPrefix(line, "libdir=") })
	switch {
	case private && libdir >= 0:
		// Plugins and other libraries stay in the old directory.
		old := strings.TrimSpace(strings.TrimPrefix(lines[libdir], "libdir="))
		for i, line := range lines {
			lines[i] = pcLibFile.ReplaceAllStringFunc(line, func(use string) string {
				if rest := strings.TrimPrefix(use, "${libdir}"); rest == "" || !m.isPrivate(rest[1:]) {
					return old + rest
				}
				return use
			})
		}
		lines[libdir] = "libdir=" + top + "/" + m.PrivateDir + "\n"
		lines[libs] = "Libs: -L${libdir} -Wl,-rpath,${libdir}" + strings.TrimPrefix(lines[libs], "Libs:")
	case private:
		lines[libs] = "Libs: -L" + top + "/" + m.PrivateDir + " -Wl,-rpath," + top + "/" + m.PrivateDir + flags
	case public != "" && m.RPath && !strings.Contains(flags, "-rpath"):
		lines[libs] = "Libs: -Wl,-rpath," + public + flags
	}
	return lines
}

func (m *Move) isPrivate(base string) bool {
	for _, now := range m.Moved {
		if now == m.PrivateDir+"/"+base {
			return true
		}
	}
	return false
}

// linkedDirs reports whether flags link a library that has become private, and
// returns their spelling of a directory from which they link a public one.
func (m *Move) linkedDirs(dir string, definitions []string, flags string) (private bool, public string) {
	const longestPath = 4096
	variables := map[string]string{"pcfiledir": "/" + dir}
	expand := func(value string) string {
		value = pcVariable.ReplaceAllStringFunc(value[:min(len(value), longestPath)], func(use string) string { return variables[use[2:len(use)-1]] })
		return value[:min(len(value), longestPath)]
	}
	for _, line := range definitions {
		if match := pcLine.FindStringSubmatch(line); match != nil && match[2] == "=" {
			variables[match[1]] = expand(match[3])
		}
	}
	var files []string
	for _, match := range pcLinked.FindAllStringSubmatch(expand(flags), -1) {
		files = append(files, "lib"+match[1]+".so", "lib"+match[1]+".dylib")
	}
	private = slices.ContainsFunc(files, m.isPrivate)
	for _, flag := range strings.Fields(flags) {
		private = private || strings.HasPrefix(flag, "${libdir}/") && m.isPrivate(path.Base(flag))
		spelling, ok := strings.CutPrefix(flag, "-L")
		holds := func(file string) bool { return m.Has(vfs.Name(path.Join("/", expand(spelling), file))) }
		if ok && public == "" && strings.HasPrefix(spelling, "$") && slices.ContainsFunc(files, holds) {
			public = spelling
		}
	}
	return private, public
}

var (
	cmakeBlock    = regexp.MustCompile(`(?i)^\s*(end)?(function|macro)\s*\(`)
	cmakeImported = regexp.MustCompile(`(\$\{(?:_IMPORT_PREFIX|PACKAGE_PREFIX_DIR)\}|\$\{CMAKE_CURRENT_LIST_DIR\}(?:/\.\.)+)/([^\s"';)]+)`)
)

// CMake rewrites the package file that lies at name.
func (m *Move) CMake(name, text string) string {
	if strings.HasPrefix(path.Base(name), "Find") {
		return text // its paths are places to look for other software
	}
	top, depth := strings.TrimSuffix("${CMAKE_CURRENT_LIST_DIR}/"+vfs.Relative(path.Dir(name), "."), "/."), 0
	var out strings.Builder
	for line := range strings.Lines(text) {
		switch match := cmakeBlock.FindStringSubmatch(line); {
		case match != nil && match[1] == "":
			depth++
		case match != nil:
			depth--
		case depth == 0: // in a function, the list directory is the caller's
			line = m.relativize(line, top)
		}
		out.WriteString(cmakeImported.ReplaceAllStringFunc(line, func(use string) string {
			if match := cmakeImported.FindStringSubmatch(use); m.Moved[match[2]] != "" {
				return match[1] + "/" + m.Moved[match[2]]
			}
			return use
		}))
	}
	return out.String()
}
