package rules

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// PathKind is why a program can do without a path, as paths.yaml explains.
type PathKind string

// The kinds of path.
const (
	NeededPath   PathKind = ""
	NoisePath    PathKind = "noise"
	SystemPath   PathKind = "system"
	OptionalPath PathKind = "optional"
)

// PathRule describes paths that raise no warning.
type PathRule struct {
	Kind   PathKind
	Reason string
	Paths  []string
	// UpTo, if set, is the size of the largest file that the rule speaks for.
	UpTo int64 `yaml:"up_to"`
	// UnlessItNames is text that, outside a comment in such a file, takes the file out of the rule.
	UnlessItNames string `yaml:"unless_it_names"`
}

//go:embed paths.yaml
var pathsYAML []byte

var pathRules = sync.OnceValue(func() []PathRule { return MustDecode[[]PathRule](pathsYAML) })

// ForPath returns the rule for a path below a prefix. It is of the kind
// NeededPath if there is none.
func ForPath(prefix, inner string) PathRule {
	inner = withPlainLib(inner)
	for _, rule := range pathRules() {
		matches := slices.ContainsFunc(rule.Paths, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, inner) })
		if matches && (rule.Kind != SystemPath || prefix == "/" || prefix == "/usr") {
			return rule
		}
	}
	return PathRule{}
}

// withPlainLib spells every public library directory as lib.
func withPlainLib(inner string) string {
	top, rest, _ := strings.Cut(inner, "/")
	if !IsPublicDir(top) {
		return inner
	}
	if second, below, _ := strings.Cut(rest, "/"); IsMultiarch(second) {
		rest = below
	}
	return path.Join("lib", rest)
}

var sharedDirs = []string{
	".", "usr", "local", "opt", "home", "tmp", "bin", "sbin", "games", "lib", "libexec", "etc", "etc/xdg", "etc/default",
	"share", "share/misc", "share/games", "var", "var/lib", "var/cache",
}

// IsSharedDir reports whether a directory below a prefix holds the files of
// many packages, so that naming it says nothing about any of them.
func IsSharedDir(inner string) bool { return slices.Contains(sharedDirs, withPlainLib(inner)) }

var systemVariables = []string{
	"HOME", "PATH", "PWD", "SHELL", "USER", "TERM", "TERMINFO*", "TMP*", "TEMP*", "TZ*", "LANG*", "LC_*", "LOCPATH", "NLSPATH",
	"GCONV_PATH", "LD_*", "DYLD_*", "XDG_*_HOME", "XDG_RUNTIME_DIR", "*LOCALE*",
}

// IsSystemVariable reports whether an environment variable belongs to the
// system or the user, and not to one program.
func IsSystemVariable(name string) bool { return MatchAny(systemVariables, name) }
