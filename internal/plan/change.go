package plan

import "strings"

// Change is one way in which a bundle differs from its inputs.
type Change struct {
	// Path is the file's place in the bundle, which is absolute outside the prefix.
	// For a file that never had a place it is the path from the manifest.
	Path string `json:"path"`
	// Source is the file on this machine.
	Source string     `json:"source,omitempty"`
	Kind   ChangeKind `json:"kind"`
	From   string     `json:"from,omitempty"`
	To     string     `json:"to,omitempty"`
	Reason string     `json:"reason"`
}

// ChangeKind is what has changed about a file.
type ChangeKind string

// The kinds of change.
const (
	LeftOut             ChangeKind = "left-out"
	Moved               ChangeKind = "moved"
	ChangedType         ChangeKind = "type"
	ChangedMode         ChangeKind = "mode"
	ChangedOwner        ChangeKind = "owner"
	ChangedCapabilities ChangeKind = "capabilities"
	ChangedAttributes   ChangeKind = "attributes"
	ChangedLink         ChangeKind = "link"
	ChangedHardLink     ChangeKind = "hard-link"
	ChangedContent      ChangeKind = "content"
	ChangedSearchPath   ChangeKind = "search-path"
	ChangedNeeded       ChangeKind = "needed"
	ChangedSoname       ChangeKind = "soname"
	ChangedInterpreter  ChangeKind = "interpreter"
)

// AddChange lists changes that a format makes. Those of the passes are found by
// the audit, and only need [Draft.Explain].
func (b *Bundle) AddChange(changes ...Change) { b.Changes = append(b.Changes, changes...) }

type reasonKey struct {
	source string
	kind   ChangeKind
}

// Explain gives the reason for a change to an input, which is named by its path on
// this machine.
func (d *Draft) Explain(source string, kind ChangeKind, reason string) {
	key := reasonKey{source, kind}
	switch earlier := d.reasons[key]; {
	case earlier == "":
		d.reasons[key] = reason
	case !strings.Contains(earlier, reason):
		d.reasons[key] = earlier + "; " + reason
	}
}

// Reason returns what was given to Explain, or "".
func (d *Draft) Reason(source string, kind ChangeKind) string {
	return d.reasons[reasonKey{source, kind}]
}
