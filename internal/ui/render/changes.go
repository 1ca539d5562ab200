package render

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bundle/bundle/relocate"
)

// Changes lists how a bundle differs from its inputs, under a heading for each kind
// of change and its reason.
func (p *Printer) Changes(changes []relocate.Change) {
	groups := map[string][][]string{}
	for _, c := range changes {
		heading, row := string(c.Kind)+": "+c.Reason, []string{c.Path}
		if c.From != "" || c.To != "" {
			row = append(row, cmp.Or(c.From, "none")+" -> "+cmp.Or(c.To, "none"))
		}
		groups[heading] = append(groups[heading], row)
	}
	for _, heading := range slices.Sorted(maps.Keys(groups)) {
		p.Line("%s", heading)
		p.Table("  ", groups[heading])
	}
	if len(groups) > 0 {
		p.Line("")
	}
}
