package verify

import (
	"fmt"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/rules/code"
)

// listSkipped gives a finding for each file that should have been checked, and
// one for each kind of the others.
func listSkipped(skipped []subject.Skipped) (findings []Finding) {
	groups := map[subject.Why][]subject.Skipped{}
	for _, s := range skipped {
		f := Finding{Code: code.SkippedFile, Severity: Error, File: s.Label, Message: fmt.Sprintf("%s was skipped: %v", s.Label, s.Cause)}
		switch s.Why {
		case subject.Broken:
			f.Fix = "fetch or build it again"
		case subject.Opaque:
			f.Code, f.Fix = code.UnreadPayload, "unpack it, and verify the directory"
		default:
			groups[s.Why] = append(groups[s.Why], s)
			continue
		}
		findings = append(findings, f)
	}
	for _, kind := range []struct {
		why      subject.Why
		severity Severity
		cause    string
	}{
		{subject.Forbidden, Warning, "permission denied"},
		{subject.DamagedData, Note, "they are damaged binaries among the data"},
		{subject.DataArchive, Note, "they are archives among the data, and were not opened"},
		{subject.Irrelevant, Note, "they hold no program or library"},
	} {
		group := groups[kind.why]
		if len(group) == 0 {
			continue
		}
		f := Finding{Code: code.SkippedFile, Severity: kind.severity, File: group[0].Label, Message: fmt.Sprintf("%s was skipped: %v", group[0].Label, group[0].Cause)}
		if len(group) > 1 {
			f.Message = fmt.Sprintf("%s were skipped: %s", text.Count(len(group), "file"), kind.cause)
			for _, s := range group {
				f.Files = append(f.Files, s.Label)
			}
		}
		findings = append(findings, f)
	}
	return findings
}
