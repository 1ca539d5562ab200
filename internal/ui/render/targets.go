package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/target"
)

// Targets prints several targets as a table, and one in full.
func (p *Printer) Targets(summaries []*target.Summary) {
	if len(summaries) == 1 {
		p.target(summaries[0])
		return
	}
	rows := [][]string{slices.Concat([]string{"TARGET"}, target.CeilingFamilies, []string{"KNOWN BY"})}
	for _, s := range summaries {
		row := []string{s.Name}
		for _, family := range target.CeilingFamilies {
			row = append(row, s.Ceilings[family])
		}
		rows = append(rows, append(row, string(s.Basis)))
	}
	p.Table("", rows)
}

func (p *Printer) target(s *target.Summary) {
	rows := [][]string{{"target", s.Name}, {"system", s.System}, {"known by", string(s.Basis)}, {"source", s.Source}}
	for _, file := range slices.Sorted(maps.Keys(s.Loaders)) {
		build := s.Loaders[file]
		rows = append(rows, []string{"loader", fmt.Sprintf("%s, %s %s, searching %s", file, build.Libc, build.Version, strings.Join(build.Dirs, ":"))})
	}
	for _, family := range target.CeilingFamilies {
		rows = append(rows, []string{family, s.Ceilings[family]})
	}
	if m := s.Machine; m != nil && m.ISALevel > 0 {
		rows = append(rows, []string{"processor", fmt.Sprint("x86-64-v", m.ISALevel)})
	}
	if m := s.Machine; m != nil && m.PageSize > 0 {
		rows = append(rows, []string{"pages", fmt.Sprint(m.PageSize>>10, " KiB")})
	}
	rows = append(append(rows, hardwareRows(s)...), []string{"LD_LIBRARY_PATH", strings.Join(s.LibraryPath, ":")})
	for _, kind := range slices.Sorted(maps.Keys(s.Decompressors)) {
		rows = append(rows, []string{string(kind) + " compression", strings.Trim(fmt.Sprint(s.Decompressors[kind]), "[]")})
	}
	if len(s.Libraries) > 0 {
		rows = append(rows, []string{"libraries", text.Count(len(s.Libraries), "file") + "; -v lists them"})
	}
	p.Table("", slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	for _, library := range s.Libraries {
		if p.Verbosity == Verbose {
			p.Line("  %s", library)
		}
	}
}
