package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/verify"
)

// Shown ends the output of pack with what is now known of the bundle, and no more.
func (p *Printer) Shown(report *verify.Report) {
	loads := "it loads"
	if slices.ContainsFunc(report.Findings, isUnmetPrerequisite) {
		loads = "it will load once the target has what the prerequisite warnings name"
	}
	if len(report.Tests) == 0 {
		p.Line("shown: %s; it was not run, which --test 'CMD ARGS' would do", loads)
		return
	}
	p.Line("shown: %s, and %s", loads, testTally(report.Tests))
}

// TestOutput prints what the tests that passed have printed. A finding shows that of the others.
func (p *Printer) TestOutput(report *verify.Report) {
	for _, test := range report.Tests {
		if !test.OK || p.Verbosity == Quiet {
			continue
		}
		for _, line := range text.LastLines(test.Output, math.MaxInt) {
			p.Line("%s", line)
		}
	}
}

// TestVerdict ends the output of `bundle test`.
func (p *Printer) TestVerdict(report *verify.Report) {
	if p.Verbosity == Quiet {
		return
	}
	colour := map[bool]string{true: green, false: red}[report.OK]
	p.write(p.paint(colour, verdictWord(report.OK)) + ": " + text.Printable(testTally(report.Tests)) + "\n")
}

func testTally(tests []verify.Test) string {
	var commands, roots []string
	passed := 0
	for _, test := range tests {
		commands = lists.AppendNew(commands, test.Command)
		roots = lists.AppendNew(roots, cmp.Or(test.Target, "a bare root"))
		if test.OK {
			passed++
		}
	}
	where := strings.Join(roots, ", ")
	if passed < len(tests) {
		return fmt.Sprintf("%d of %s passed in %s", passed, text.Count(len(tests), "run"), where)
	}
	return fmt.Sprintf("%s passed in %s", text.Count(len(commands), "test"), where)
}
