package patchfile

import (
	"fmt"
	"slices"
	"strings"
)

func (e *Edits) touchSearchPath() bool {
	return e.SetRPath != nil || e.RemoveRPath || len(e.AddRPath)+len(e.DeleteRPath)+len(e.ChangeRPath) > 0
}

func (e *Edits) searchPath(entries []string) ([]string, error) {
	for _, gone := range e.DeleteRPath {
		if !slices.Contains(entries, gone) {
			return nil, fmt.Errorf("its search path has no entry %s", gone)
		}
		entries = slices.DeleteFunc(entries, func(entry string) bool { return entry == gone })
	}
	for _, pair := range e.ChangeRPath {
		i := slices.Index(entries, pair[0])
		if i < 0 {
			return nil, fmt.Errorf("its search path has no entry %s", pair[0])
		}
		entries[i] = pair[1]
	}
	// An empty string is no path; with more after it, it would be the working directory.
	if e.RemoveRPath || e.SetRPath != nil || slices.Equal(entries, []string{""}) {
		entries = nil
	}
	if e.SetRPath != nil && *e.SetRPath != "" {
		entries = strings.Split(*e.SetRPath, ":")
	}
	for _, added := range e.AddRPath {
		if added != "" {
			entries = append(entries, strings.Split(added, ":")...)
		}
	}
	return entries, nil
}

// unremovable warns of the removals that match nothing.
func (e *Edits) unremovable(needed []string) (warnings []string) {
	for _, name := range e.RemoveNeeded {
		if !slices.Contains(needed, name) {
			warnings = append(warnings, fmt.Sprintf("it does not need %s, so that was not removed", name))
		}
	}
	return warnings
}

// rename applies the replacements to needed, and warns of those that match nothing.
func (e *Edits) rename(needed []string) (warnings []string) {
	old := slices.Clone(needed)
	for _, pair := range e.ReplaceNeeded {
		if !slices.Contains(old, pair[0]) {
			warnings = append(warnings, fmt.Sprintf("it does not need %s, so that was not replaced", pair[0]))
		}
		for i := range old {
			if old[i] == pair[0] {
				needed[i] = pair[1]
			}
		}
	}
	return warnings
}
