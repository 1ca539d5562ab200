// Package shebang reads the #! line of a script as Linux does.
package shebang

import (
	"io"
	"path"
	"strings"
)

// Limit is the most that Linux reads of the line, with its line break.
const Limit = 256

// Line is the first line of a script.
type Line struct {
	Interpreter string
	// Argument is the rest of the line, which the interpreter gets as one argument.
	Argument string
	// Length is that of the line without its line break.
	Length int
}

// Read returns false for a file that does not start with a whole #! line.
func Read(r io.ReaderAt) (Line, bool) {
	var head [Limit]byte
	n, _ := r.ReadAt(head[:], 0)
	first, _, whole := strings.Cut(string(head[:n]), "\n")
	text, isScript := strings.CutPrefix(first, "#!")
	text = strings.Trim(text, " \t")
	if !isScript || text == "" || !whole && n == Limit || strings.Contains(text, "\x00") {
		return Line{}, false
	}
	line := Line{Interpreter: text, Length: len(first)}
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		line.Interpreter, line.Argument = text[:end], strings.TrimLeft(text[end:], " \t")
	}
	return line, true
}

// ThroughEnv returns the program that the line has env look for in PATH, or "".
func (l Line) ThroughEnv() string {
	if path.Base(l.Interpreter) != "env" {
		return ""
	}
	words := []string{l.Argument}
	if rest, splits := strings.CutPrefix(l.Argument, "-S"); splits {
		words = strings.Fields(rest)
	}
	if len(words) == 0 || strings.HasPrefix(words[0], "-") || strings.Contains(words[0], "=") {
		return ""
	}
	return words[0]
}
