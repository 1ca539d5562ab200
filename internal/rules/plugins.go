package rules

import (
	_ "embed"
	"path"
	"slices"
	"sync"
)

// Place is where a library looks for its plugins.
type Place string

// The places.
const (
	BesideLoader  Place = ""
	BesideProgram Place = "program"
)

// PluginRule describes libraries that another one loads by a computed name.
type PluginRule struct {
	Name    string
	Reason  string
	Loaders []string // soname patterns of the library that calls dlopen
	// Symbol also marks a loader, for a program that it was linked into.
	Symbol string
	Beside Place
	Dir    string   // below that place
	Files  []string // file name patterns
	Skip   []string
	// Group is set if the plugins share one scope, with the Extra libraries.
	Group bool
	Extra []string
}

//go:embed plugins.yaml
var pluginsYAML []byte

// Covers reports whether a file name is that of one of the rule's plugins.
func (r *PluginRule) Covers(base string) bool {
	return MatchAny(r.Files, base) && !MatchAny(r.Skip, base)
}

// IsPlugin reports whether a path is where some rule expects a plugin.
func IsPlugin(file string) bool {
	return slices.ContainsFunc(Plugins(), func(r PluginRule) bool {
		return r.Covers(path.Base(file)) && (r.Dir == "" || path.Base(path.Dir(file)) == r.Dir)
	})
}

// Plugins returns the plugin rules.
var Plugins = sync.OnceValue(func() []PluginRule { return MustDecode[[]PluginRule](pluginsYAML) })
