package rewrite

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
)

// grantingCommand matches a line that gives a program capabilities, or makes it setuid or setgid.
var grantingCommand = text.Pattern(`\bsetcap\b|\b(chmod|dpkg-statoverride)\b.*\s([ugoa]*[+=][rwx]*s|0?[2-7][0-7]{3})\b`)

// privilegedByScripts returns the programs that a package's postinstall script
// makes privileged, so that the loader will ignore their $ORIGIN. It reads words,
// not shell: where a command has a variable, any program that the script names counts.
func privilegedByScripts(bundle *plan.Bundle, binaries []*plan.Binary) map[*plan.Binary]bool {
	privileged, read := map[*plan.Binary]bool{}, map[string]bool{"": true}
	for _, format := range bundle.Request.Formats {
		name := bundle.Request.For(format).Scripts.PostInstall
		if !format.IsPackage() || read[name] {
			continue
		}
		read[name] = true
		const maxSize = 16 << 20
		data, _ := vfs.ReadHostFile(bundle.Request.Path(name), maxSize) // the format reports a bad script
		script := strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(string(data))
		for line := range strings.Lines(script) {
			if strings.HasPrefix(strings.TrimSpace(line), "#") || !grantingCommand().MatchString(line) {
				continue
			}
			named := programsNamed(bundle, binaries, line)
			if len(named) == 0 && strings.Contains(line, "$") {
				named = programsNamed(bundle, binaries, script)
			}
			if len(named) == 0 && strings.Contains(line, "setcap") && strings.Contains(line, "cap_") {
				bundle.Warn(code.PrivilegedProgram, fmt.Sprintf("%s runs setcap on no dynamic program that it names; one with capabilities cannot find the bundle's libraries through $ORIGIN", name),
					"if it is one of the bundle's, write its whole path in the command")
			}
			for _, b := range named {
				privileged[b] = true
			}
		}
	}
	return privileged
}

// programsNamed goes by the last part of each path, which may be a glob.
func programsNamed(bundle *plan.Bundle, binaries []*plan.Binary, commands string) (named []*plan.Binary) {
	words := strings.FieldsFunc(commands, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`;&|()<>=", r) })
	for _, b := range binaries {
		matches := func(word string) bool {
			if inner, inside := vfs.Within(bundle.Request.Prefix, word); inside && bundle.Tree.Real(inner) == b.Path {
				return true
			}
			matched, _ := path.Match(path.Base(word), path.Base(b.Path))
			return matched && word != "*" // alone, that is a pattern of a case statement
		}
		if b.IsProgram() && slices.ContainsFunc(words, matches) {
			named = append(named, b)
		}
	}
	return named
}

func isPrivileged(bundle *plan.Bundle, b *plan.Binary) bool {
	node := bundle.Tree.Get(b.Path)
	return b.IsProgram() && (node.Capabilities != "" || node.IsSetID())
}

// warnOfMovable covers what verification cannot see: the script has not run yet.
func warnOfMovable(bundle *plan.Bundle, b *plan.Binary) {
	bundle.Warn(code.PrivilegedProgram, fmt.Sprintf("the postinstall script makes %s privileged, and it will then not find its libraries through $ORIGIN", b.Path),
		"add --prefix, which gives it an absolute search path")
}
