package embedded

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// Remedy is what to add to a manifest so that a program finds its files.
type Remedy struct {
	Contents    []manifest.Content
	Environment []Setting
	// Plugins are libraries to ship, and Vendor declared ones to ship after all.
	Plugins, Vendor []string
	// Prefix is where the bundle has to be.
	Prefix string
}

// Setting points a variable at a path of the bundle.
type Setting struct {
	Name, Path string
}

// Ship adds a file or directory of the host, once.
func (r *Remedy) Ship(host *Host, source, destination string) {
	if len(host.OutwardLinks(source)) > 0 {
		source += "/**" // a glob ships what links lead to
	}
	r.Contents = lists.AppendNew(r.Contents, manifest.Content{Src: source, Dst: destination})
}

// OutwardLinks lists the links below a directory that lead to files, and would
// no longer do so in a copy of it.
func (h *Host) OutwardLinks(dir string) (links []string) {
	top := h.root.Real(dir)
	h.walk(top, func(name string, entry fs.DirEntry) bool {
		if entry.Type()&fs.ModeSymlink == 0 {
			return true
		}
		written, _ := fs.ReadLink(h.root.FS(), vfs.Name(name))
		target, err := h.root.Resolve(name)
		leaves := path.IsAbs(written) || !vfs.Contains(top, target.Path) || !vfs.Contains(top, path.Join(path.Dir(name), written))
		if err == nil && target.Info.Mode().IsRegular() && leaves {
			links = append(links, vfs.Relative(top, name))
		}
		return true
	})
	return links
}

// Sets reports whether the remedy has a value for a variable.
func (r *Remedy) Sets(name string) bool {
	return slices.ContainsFunc(r.Environment, func(s Setting) bool { return s.Name == name })
}

// Lines returns the remedy as YAML.
func (r *Remedy) Lines() (lines []string) {
	section := func(key string, entries []string) {
		if len(entries) > 0 {
			lines = append(append(lines, key+":"), entries...)
		}
	}
	list := func(values []string) (entries []string) {
		for _, value := range values {
			entries = lists.AppendNew(entries, "  - "+scalar(value))
		}
		return entries
	}
	var contents, environment []string
	for _, c := range r.Contents {
		contents = append(contents, fmt.Sprintf("  - {src: %s, dst: %s}", scalar(c.Src), scalar(c.Dst)))
	}
	for _, s := range r.Environment {
		value := scalar("{root}/" + s.Path)
		if s.Name == "PATH" {
			value = fmt.Sprintf("{value: %s, mode: prepend}", value)
		}
		environment = append(environment, fmt.Sprintf("  %s: %s", s.Name, value))
	}
	if r.Prefix != "" {
		lines = append(lines, "prefix: "+scalar(r.Prefix))
	}
	section("contents", contents)
	section("plugins", list(r.Plugins))
	section("vendor", list(r.Vendor))
	section("environment", environment)
	return lines
}

var plainScalar = regexp.MustCompile(`^[\w/][\w/.+-]*$`)

func scalar(value string) string {
	if plainScalar.MatchString(value) {
		return value
	}
	return strconv.Quote(value)
}
