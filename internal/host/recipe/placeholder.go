package recipe

import (
	"regexp"
	"strings"
	"sync"
)

// The placeholders that do not name a part.
const (
	hereName    = "here"
	prefixName  = "prefix"
	versionName = "version"
	privateName = "private"
	rootName    = "root"
)

// A glob's braces hold a comma, so they are never taken for a placeholder.
var placeholder = lazyRegexp(`\{[a-z][a-z0-9-]*\}`)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func placeholdersIn(template string) (names []string) {
	for _, match := range placeholder().FindAllString(template, -1) {
		names = append(names, strings.Trim(match, "{}"))
	}
	return names
}

// fill replaces each placeholder. It reports whether all of them had a value.
func fill(template string, valueOf func(name string) (string, bool)) (string, bool) {
	complete := true
	filled := placeholder().ReplaceAllStringFunc(template, func(match string) string {
		value, ok := valueOf(strings.Trim(match, "{}"))
		complete = complete && ok
		return value
	})
	return filled, complete
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
