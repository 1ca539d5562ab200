// Package stanza reads Debian's control files. The reader of pault.ag/go/debian
// takes ten times as long over dpkg's status file, which most commands read, and
// its time for one field grows with the square of the field's lines.
package stanza

import (
	"iter"
	"strings"
)

// Stanza is one paragraph of fields.
type Stanza []field

type field struct{ name, value string }

// All yields the stanzas of a file. Each is valid until the next one.
func All(data []byte) iter.Seq[Stanza] {
	return func(yield func(Stanza) bool) {
		var fields Stanza
		text, start, end := string(data), 0, 0
		for line := range strings.Lines(text) {
			end += len(line)
			switch {
			case strings.TrimSpace(line) == "":
				if len(fields) > 0 && !yield(fields) {
					return
				}
				fields = fields[:0]
			case line[0] != ' ' && line[0] != '\t':
				name, value, _ := strings.Cut(line, ":")
				start = end - len(value)
				fields = append(fields, field{strings.TrimSpace(name), value})
			case len(fields) > 0:
				fields[len(fields)-1].value = text[start:end]
			}
		}
		if len(fields) > 0 {
			yield(fields)
		}
	}
}

// Field returns a field, with its line breaks, or "". Case does not count in its name.
func (s Stanza) Field(name string) string { return strings.TrimSpace(s.value(name)) }

// FirstLine returns what follows a field's name on its line.
func (s Stanza) FirstLine(name string) string {
	line, _, _ := strings.Cut(s.value(name), "\n")
	return strings.TrimSpace(line)
}

func (s Stanza) value(name string) string {
	for _, f := range s {
		if len(f.name) == len(name) && strings.EqualFold(f.name, name) {
			return f.value
		}
	}
	return ""
}

// List splits a field at its commas.
func List(field string) (items []string) {
	for item := range strings.SplitSeq(field, ",") {
		item = strings.Join(strings.Fields(item), " ")
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
