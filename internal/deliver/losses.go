package deliver

import (
	"slices"

	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// lose lists a change for the file, and names it in the one finding of its loss.
func (r *Release) lose(loss format.Loss, path, had string) {
	r.Changes = append(r.Changes, plan.Change{Path: path, Source: r.job.Tree.File(path).Source, Kind: loss.Kind, From: had, Reason: loss.Reason})
	i := slices.IndexFunc(r.Findings, func(f verify.Finding) bool { return f.Code == code.NotKept && f.Message == loss.Reason })
	if i < 0 {
		i = len(r.Findings)
		r.Findings = append(r.Findings, verify.Finding{Code: code.NotKept, Severity: loss.Severity, Message: loss.Reason, Fix: loss.Fix})
	}
	r.Findings[i].Files = append(r.Findings[i].Files, path)
}
