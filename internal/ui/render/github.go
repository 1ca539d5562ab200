package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/verify"
)

var annotationLevels = map[verify.Severity]string{verify.Error: "error", verify.Warning: "warning", verify.Note: "notice"}

// Annotations prints the findings as GitHub Actions workflow commands.
func (p *Printer) Annotations(report *verify.Report) {
	data := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	for _, f := range causesOf(report) {
		title := strings.TrimSuffix(fmt.Sprintf("%s on %s", f.Code, strings.Join(f.targets, ", ")), " on ")
		_, message, _ := strings.Cut(f.String(), ": ")
		p.write(fmt.Sprintf("::%s title=%s::%s\n", annotationLevels[f.Severity], property.Replace(text.Printable(title)), data.Replace(message)))
	}
}

// StepSummary prints the target matrix and the findings as Markdown.
func (p *Printer) StepSummary(report *verify.Report) {
	punctuation := regexp.MustCompile(`[[:punct:]]`)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = punctuation.ReplaceAllString(text.Printable(cell), `\$0`)
		}
		p.write("| " + strings.Join(cells, " | ") + " |\n")
	}
	table := func(headings ...string) {
		p.write("\n")
		row(headings...)
		p.write(strings.Repeat("|---", len(headings)) + "|\n")
	}
	p.Line("### bundle: %s", verdictWord(report.OK))
	if len(report.Targets) > 0 {
		table("Target", "Result", "Errors", "Warnings", "Known by")
	}
	for _, v := range report.Targets {
		row(v.Target, verdictWord(v.OK), fmt.Sprint(v.Errors), fmt.Sprint(v.Warnings), v.Basis)
	}
	if len(report.Findings) > 0 {
		table("Severity", "Code", "Target", "Finding", "Fix")
	}
	for _, f := range causesOf(report) {
		row(string(f.Severity), string(f.Code), strings.Join(f.targets, ", "), f.Message, f.Fix)
	}
	p.write("\n")
}
