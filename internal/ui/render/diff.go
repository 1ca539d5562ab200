package render

import (
	"cmp"
	"fmt"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/deliver/diff"
)

// Without -v, this many changes of each topic are shown.
const changesShown = 20

// Comparison prints what differs between two releases, and then what would break.
func (p *Printer) Comparison(result *diff.Result) {
	if p.Verbosity != Quiet {
		p.Table("", [][]string{sideRow("old", result.Old), sideRow("new", result.New)})
		p.Table("  ", p.changeRows(result))
	}
	p.Findings(result.Report)
	switch {
	case p.Verbosity == Quiet:
	case result.OK:
		p.Line("ok: %s, and none is known to break what worked before", text.Count(len(result.Changes), "change"))
	default:
		p.Line("failed: something that worked with %s would not work with %s", result.Old.Path, result.New.Path)
	}
}

// ChangesTable prints the changes as Markdown.
func (p *Printer) ChangesTable(result *diff.Result) {
	p.markdownTable([]string{"Release", "Path", "Files", "Size"}, [][]string{sideRow("old", result.Old), sideRow("new", result.New)})
	p.markdownTable([]string{"Topic", "Name", "Change"}, p.changeRows(result))
}

func sideRow(label string, side diff.Side) []string {
	return []string{label, side.Path, text.Count(side.Files, "file"), text.Size(side.Size)}
}

func (p *Printer) changeRows(result *diff.Result) (rows [][]string) {
	counts := map[diff.Topic]int{}
	for i, c := range result.Changes {
		counts[c.Topic]++
		isLastOfTopic := i+1 == len(result.Changes) || result.Changes[i+1].Topic != c.Topic
		if counts[c.Topic] <= changesShown || p.Verbosity == Verbose {
			rows = append(rows, []string{string(c.Topic), c.Name, cmp.Or(c.Old, "none") + " -> " + cmp.Or(c.New, "none")})
		} else if isLastOfTopic {
			rows = append(rows, []string{string(c.Topic), fmt.Sprintf("and %d more", counts[c.Topic]-changesShown), "-v lists them"})
		}
	}
	return rows
}
