package render

import (
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules/compat"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

// suggestExternal names the vendored library that makes up most of a bundle, if
// one does, together with those that it shares private symbols with.
func (p *Printer) suggestExternal(libraries []relocate.Decision, total int64) {
	const worthIt = 10 << 20
	var largest []relocate.Decision
	for _, d := range libraries {
		if group := withPartners(d, libraries); sizeOf(group) > sizeOf(largest) {
			largest = group
		}
	}
	size := sizeOf(largest)
	if size < worthIt || size*2 < total {
		return
	}
	var names, flags []string
	for _, d := range largest {
		names, flags = append(names, d.Soname), append(flags, "--external "+text.ShellWord(suggestedDeclaration(d)))
	}
	verb, pronoun := "is", "it"
	if len(largest) > 1 {
		verb, pronoun = "are", "them"
	}
	p.Line("%s %s %d%% of the bundle; to leave %s to the target, add %s", strings.Join(names, " and "), verb, size*100/total, pronoun, strings.Join(flags, " "))
}

// withPartners returns those of a library and its partners that are vendored.
func withPartners(library relocate.Decision, libraries []relocate.Decision) (group []relocate.Decision) {
	partners := compat.Partners(library.Soname)
	for _, d := range libraries {
		if d.Class == manifest.Vendored && (d.Soname == library.Soname && d.Path == library.Path || slices.Contains(partners, d.Soname)) {
			group = append(group, d)
		}
	}
	return group
}

func sizeOf(libraries []relocate.Decision) (size int64) {
	for _, d := range libraries {
		size += d.Size
	}
	return size
}

func suggestedDeclaration(d relocate.Decision) string {
	declared := d.Soname
	if numbers := strings.Split(d.Version, "."); len(numbers) >= 2 {
		declared += " >=" + numbers[0] + "." + numbers[1]
	}
	if _, err := manifest.ParseExternal(declared); err != nil {
		return d.Soname
	}
	return declared
}
