package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

var severityColours = map[verify.Severity]string{verify.Error: red, verify.Warning: yellow, verify.Note: cyan}

// Findings prints a report's findings. Quiet keeps only those that made it fail.
func (p *Printer) Findings(report *verify.Report) {
	hasErrors := count(report, verify.Error) > 0
	for _, f := range causesOf(report) {
		decisive := f.Severity == verify.Error || f.Severity == verify.Warning && !report.OK && !hasErrors
		if p.Verbosity == Quiet && !decisive {
			continue
		}
		lines := f.String()
		if p.Verbosity == Verbose {
			lines = f.Verbose()
		}
		lines += f.targetRows(report)
		head, rest, _ := strings.Cut(lines, ":")
		p.write(p.paint(severityColours[f.Severity], head) + ":" + rest + "\n")
	}
}

func count(report *verify.Report, severity verify.Severity) (n int) {
	for _, f := range causesOf(report) {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

func tally(errors, warnings int) string {
	var parts []string
	if errors > 0 {
		parts = append(parts, text.Count(errors, "error"))
	}
	if warnings > 0 {
		parts = append(parts, text.Count(warnings, "warning"))
	}
	return strings.Join(parts, ", ")
}

var basisWords = map[string]string{
	"profile":              "from a profile",
	"symbol tables":        "platform libraries only, from their symbol tables",
	"libc's symbol tables": "platform libraries only: libc from its symbol tables, others assumed from version ceilings",
	"version ceilings":     "platform libraries only, assumed from version ceilings",
	"SDK stubs":            "system libraries from an SDK's stubs",
	"assumed":              "system libraries are assumed, not checked",
}

func verdictWord(ok bool) string {
	if ok {
		return "ok"
	}
	return "FAILED"
}

func isUnmetPrerequisite(f verify.Finding) bool {
	return f.Code == code.Prerequisite && f.Severity == verify.Warning
}

// Matrix prints a line for each target.
func (p *Printer) Matrix(report *verify.Report) {
	var rows [][]string
	for _, v := range report.Targets {
		word := verdictWord(v.OK)
		lacksLibrary := func(f verify.Finding) bool { return isUnmetPrerequisite(f) && f.Target == v.Target }
		if v.OK && slices.ContainsFunc(report.Findings, lacksLibrary) {
			word = "not yet"
		}
		rows = append(rows, []string{v.Target, word, tally(v.Errors, v.Warnings), basisWords[v.Basis]})
	}
	p.Table("  ", rows)
}

// Verdict ends a report.
func (p *Printer) Verdict(report *verify.Report) {
	if p.Verbosity == Quiet {
		return
	}
	if p.Verbosity == Verbose {
		p.Floor(report)
	}
	p.Hardware(report.Hardware)
	where := text.Count(len(report.Targets), "target")
	switch targets := report.Targets; {
	case len(targets) != 1:
		p.Matrix(report)
	case basisWords[targets[0].Basis] != "":
		where = targets[0].Target + " (" + basisWords[targets[0].Basis] + ")"
	case targets[0].Target == "host":
		where = "this host"
	default:
		where = targets[0].Target
	}
	colour := map[bool]string{true: green, false: red}[report.OK]
	line := fmt.Sprintf(": checked %s on %s", Binaries(report), where)
	if counts := tally(count(report, verify.Error), count(report, verify.Warning)); counts != "" {
		line += "; " + counts
	}
	p.write(p.paint(colour, verdictWord(report.OK)) + text.Printable(line) + "\n")
}

// Binaries counts what a report covers.
func Binaries(report *verify.Report) string {
	parts := []string{text.Count(report.Programs, "program"), text.Count(report.Libraries, "library")}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part[0] == '0' }), " and ")
}

// Floor prints the oldest platform that will do, and the built-in targets that have it.
func (p *Printer) Floor(report *verify.Report) {
	for _, floor := range report.Floor {
		line := fmt.Sprintf("needs %s %s, set by %s", floor.Name, floor.Version, text.Some(floor.Files, 2))
		if len(floor.Symbols) > 0 {
			line += " (" + text.Some(diagnose.DemangleAll(floor.Symbols), 1) + ")"
		}
		p.Line("%s", line)
	}
	if len(report.Meets) > 0 {
		p.Line("met by %s", strings.Join(report.Meets, ", "))
	}
}
