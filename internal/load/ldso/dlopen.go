package ldso

import (
	"encoding/json"
	"slices"
	"strings"
)

// Priority says how much an object depends on a library that it opens.
type Priority string

// The priorities of .note.dlopen.
const (
	Required    Priority = "required"
	Recommended Priority = "recommended"
	Suggested   Priority = "suggested"
)

// DlopenNote is a library that an object says it may open.
type DlopenNote struct {
	Sonames  []string `json:"soname"` // alternatives, best first
	Feature  string
	Priority Priority
}

// DlopenNotes returns the entries of the object's .note.dlopen. No loader reads
// that note, so a malformed one is ignored.
func (o *Object) DlopenNotes() (all []DlopenNote) {
	const noteDlopen = 0x407c0c0a
	for _, note := range o.Notes {
		var entries []DlopenNote
		if note.Owner == "FDO" && note.Type == noteDlopen && json.Unmarshal([]byte(strings.TrimRight(note.Desc, "\x00")), &entries) == nil {
			all = append(all, entries...)
		}
	}
	return slices.DeleteFunc(all, func(n DlopenNote) bool { return len(n.Sonames) == 0 })
}
