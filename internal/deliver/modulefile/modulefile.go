// Package modulefile writes the Tcl file by which Environment Modules and Lmod
// put an installed tree into a user's environment.
package modulefile

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
)

// MaxSize is far above the size of any file that Render returns.
const MaxSize = 1 << 20

// searchPaths maps each variable to the files that it finds. The pattern's group
// is the directory to add. LD_LIBRARY_PATH is absent on purpose: the programs do
// not need it, and it would change what every other program loads.
var searchPaths = map[string]pattern{
	"PATH":              text.Pattern(`^(s?bin)/[^/]+$`),
	"MANPATH":           text.Pattern(`^((?:share/)?man)/.`),
	"PKG_CONFIG_PATH":   text.Pattern(`^((?:lib(?:32|64|x32)?(?:/[\w.+-]+)?|share)/pkgconfig)/[^/]+\.pc$`),
	"CMAKE_PREFIX_PATH": text.Pattern(`^().*(?:Config|-config)\.cmake$`),
}

type pattern = func() *regexp.Regexp

// Module is a bundle at its prefix.
type Module struct{ Name, Prefix string }

// Render returns the modulefile for one version of the module, whose files are in tree.
func (m Module) Render(version string, tree *vfs.Tree) ([]byte, error) {
	if i := strings.IndexFunc(m.Prefix, isUnsafe); i >= 0 {
		r, _ := utf8.DecodeRuneInString(m.Prefix[i:])
		return nil, fmt.Errorf("a modulefile cannot name the prefix %q, as search paths or module systems do not keep its %q; use another prefix", m.Prefix, r)
	}
	var body bytes.Buffer
	fmt.Fprintf(&body, "module-whatis %s\n", quote(strings.Map(safeOrMark, m.Name+" "+version)))
	for _, variable := range slices.Sorted(maps.Keys(searchPaths)) {
		dirs := map[string]bool{}
		for name, node := range tree.All() {
			if match := searchPaths[variable]().FindStringSubmatch(name); match != nil && !node.Mode.IsDir() {
				dirs[path.Join(m.Prefix, match[1])] = true
			}
		}
		for _, dir := range slices.Backward(slices.Sorted(maps.Keys(dirs))) {
			fmt.Fprintf(&body, "prepend-path %s %s\n", variable, quote(dir))
		}
		if variable == "MANPATH" && len(dirs) > 0 {
			// Without an empty entry, man would no longer find the system's pages.
			body.WriteString("append-path MANPATH \"\"\n")
		}
	}
	return append(m.header(body.Bytes()), body.Bytes()...), nil
}

// header ends in a checksum, by which the file itself tells whose it is and
// whether it has been edited.
func (m Module) header(body []byte) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", m.Name, m.Prefix, body))
	return fmt.Appendf(nil, "#%%Module1.0\n# Written by bundle install. Checksum: %x\n", sum[:8])
}

// IsUnedited reports whether data is what Render returned for some version of the module.
func (m Module) IsUnedited(data []byte) bool {
	size := len(m.header(nil))
	return len(data) >= size && bytes.Equal(data[:size], m.header(data[size:]))
}

// isUnsafe holds for what separates a search path's entries, and for what does
// not survive the way from Tcl through Lmod's Lua to the user's shell.
func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r == utf8.RuneError || strings.ContainsRune(`:"\`, r)
}

func safeOrMark(r rune) rune {
	if isUnsafe(r) {
		return '?'
	}
	return r
}

var tclEscaper = strings.NewReplacer(`$`, `\$`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// quote turns text without unsafe characters into a Tcl word in which nothing is substituted.
func quote(s string) string { return `"` + tclEscaper.Replace(s) + `"` }
