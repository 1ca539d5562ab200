package rules

import (
	_ "embed"
	"sync"
)

//go:embed archlinux.yaml
var archLinuxYAML []byte

type archLinuxRule struct {
	Package string
	Names   []string // soname patterns
}

var archLinuxRules = sync.OnceValue(func() []archLinuxRule { return MustDecode[[]archLinuxRule](archLinuxYAML) })

// ArchLinuxPackage names the package of Arch Linux that holds a library, or returns "".
func ArchLinuxPackage(soname string) string {
	for _, rule := range archLinuxRules() {
		if MatchAny(rule.Names, soname) {
			return rule.Package
		}
	}
	if For(soname).Kind == Libc {
		return "glibc"
	}
	return ""
}
