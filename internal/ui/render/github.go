package render

import (
	"fmt"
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
	var targets, findings [][]string
	for _, v := range report.Targets {
		targets = append(targets, []string{v.Target, verdictWord(v.OK), fmt.Sprint(v.Errors), fmt.Sprint(v.Warnings), v.Basis})
	}
	for _, f := range causesOf(report) {
		findings = append(findings, []string{string(f.Severity), string(f.Code), strings.Join(f.targets, ", "), f.Message, f.Fix})
	}
	p.Line("### bundle: %s", verdictWord(report.OK))
	p.write("\n")
	p.markdownTable([]string{"Target", "Result", "Errors", "Warnings", "Known by"}, targets)
	p.markdownTable([]string{"Severity", "Code", "Target", "Finding", "Fix"}, findings)
}

var punctuation = text.Pattern(`[[:punct:]]`)

// markdownTable prints rows in which no name can act as markup, unless there are none.
func (p *Printer) markdownTable(headings []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	row := func(cells []string) {
		for _, cell := range cells {
			p.write("| " + punctuation().ReplaceAllString(text.Printable(cell), `\$0`) + " ")
		}
		p.write("|\n")
	}
	row(headings)
	p.write(strings.Repeat("|---", len(headings)) + "|\n")
	for _, cells := range rows {
		row(cells)
	}
	p.write("\n")
}
