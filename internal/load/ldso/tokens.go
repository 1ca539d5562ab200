package ldso

import (
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/elffile"
)

// cutToken reports whether text starts with $name or ${name}, and returns what
// follows. $ORIGINAL is not $ORIGIN.
func cutToken(text, name string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(text, "${"+name+"}")
	if ok {
		return rest, true
	}
	rest, ok = strings.CutPrefix(text, "$"+name)
	continues := rest != "" && (rest[0] == '_' || '0' <= rest[0] && rest[0] <= '9' || 'a' <= rest[0]|0x20 && rest[0]|0x20 <= 'z')
	return rest, ok && !continues
}

// CutOrigin returns what follows a leading $ORIGIN.
func CutOrigin(entry string) (rest string, ok bool) { return cutToken(entry, "ORIGIN") }

// IsRelative reports whether a search path entry or a library's path depends on
// the working directory.
func IsRelative(entry string) bool {
	_, anchored := CutOrigin(entry)
	return !anchored && !path.IsAbs(entry)
}

// expand replaces the tokens in text. Unknown ones stay as they are.
func (p *Process) expand(owner *Loaded, text string) (expanded string, origins int) {
	if !strings.Contains(text, "$") {
		return text, 0
	}
	var out strings.Builder
	for text != "" {
		// musl does not look at what follows the name.
		if rest, ok := CutOrigin(text); ok || p.Libc == Musl && rest != text {
			out.WriteString(owner.origin)
			text, origins = rest, origins+1
		} else if rest, ok := cutToken(text, "LIB"); ok && p.Libc == Glibc {
			out.WriteString(p.libToken())
			text = rest
		} else if rest, ok := cutToken(text, "PLATFORM"); ok && p.Libc == Glibc {
			out.WriteString(p.platform)
			text = rest
		} else {
			out.WriteByte(text[0])
			text = text[1:]
		}
	}
	return out.String(), origins
}

// expandName expands a needed name, and reports whether the loader allows it.
func (p *Process) expandName(by *Loaded, name string) (string, bool) {
	if p.Libc == Musl {
		return name, true
	}
	expanded, _ := p.expand(by, name)
	return expanded, !p.Secure || expanded == name
}

// SecureNote marks the steps that a privileged program leaves out.
const SecureNote = "ignored in a privileged program"

// expandEntry turns one entry of a search path into a directory.
func (p *Process) expandEntry(via Via, owner *Loaded, entry string, list []string) Step {
	step := Step{Via: via, Owner: owner, Entry: entry}
	if via == ViaDefault {
		step.Dir = p.System.Sysroot + entry
		return step
	}
	if via == ViaStub {
		step.Dir = path.Join(p.Launch.RootDir, entry)
		return step
	}
	dir, origins := entry, 0
	if p.Libc == Glibc || via != ViaLibraryPath {
		dir, origins = p.expand(owner, entry)
	}
	switch {
	case p.Secure && (via == ViaLibraryPath || !p.trusts(step, dir, origins, list)):
		step.Note = SecureNote
	case p.Libc == Musl && entry == "":
		step.Note = "ignored by musl"
	case p.Libc == Musl && via != ViaLibraryPath && slices.ContainsFunc(list, hasForeignToken):
		step.Note = "musl ignores a path with any token but $ORIGIN"
	case origins > 0 || via == ViaLibraryPath:
		step.Dir = p.System.absolute(dir)
	default:
		step.Dir = p.System.inSysroot(p.System.absolute(dir))
	}
	return step
}

// trusts applies the rules for $ORIGIN in a privileged process, where a
// hard link to the program could otherwise choose its libraries.
func (p *Process) trusts(step Step, dir string, origins int, list []string) bool {
	isProgram := step.Owner == p.Main() && step.Owner.Kind == elffile.Program
	if p.Libc == Musl { // one token voids the program's whole list
		return !isProgram || !slices.ContainsFunc(list, func(entry string) bool { return strings.Contains(entry, "$") })
	}
	if origins == 0 {
		return true
	}
	rest, leading := CutOrigin(step.Entry)
	if !leading || origins > 1 || rest != "" && rest[0] != '/' {
		return false
	}
	return !isProgram || p.isBeneathDefault(path.Clean(dir))
}

func hasForeignToken(entry string) bool {
	return strings.Count(entry, "$") != strings.Count(entry, "$ORIGIN")+strings.Count(entry, "${ORIGIN}")
}

// SearchDirs returns the directory of each entry of an object's own search
// path, or "" for an entry that the loader ignores.
func (p *Process) SearchDirs(l *Loaded) []string {
	var dirs []string
	for _, entry := range l.SearchPath() {
		dirs = append(dirs, p.expandEntry(ViaRunPath, l, entry, l.SearchPath()).Dir)
	}
	return dirs
}
