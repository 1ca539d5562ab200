// Package render prints results for people.
package render

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/bundle/bundle/internal/base/text"
)

// Verbosity is how much is printed.
type Verbosity int

// The levels, for -q, neither and -v.
const (
	Quiet Verbosity = iota - 1
	Normal
	Verbose
)

// Printer writes lines, and remembers the first failure to.
type Printer struct {
	Verbosity Verbosity
	Err       error

	out    io.Writer
	colour bool
}

// NewPrinter uses colour if out is a terminal, and NO_COLOR is not set.
func NewPrinter(out io.Writer, verbosity Verbosity) *Printer {
	return &Printer{Verbosity: verbosity, out: out, colour: IsTerminal(out) && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether a person is likely to be watching out.
func IsTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func (p *Printer) write(lines string) {
	if _, err := io.WriteString(p.out, lines); p.Err == nil {
		p.Err = err
	}
}

// Line prints one line, in which no name can act on the terminal.
func (p *Printer) Line(format string, args ...any) {
	p.write(text.Printable(fmt.Sprintf(format, args...)) + "\n")
}

// Table prints rows in aligned columns.
func (p *Printer) Table(indent string, rows [][]string) {
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = text.Printable(cell)
		}
		_, _ = io.WriteString(columns, indent+strings.Join(cells, "\t")+"\n") // a Builder cannot fail
	}
	_ = columns.Flush()
	for line := range strings.Lines(table.String()) {
		p.write(strings.TrimRight(line, " \n") + "\n")
	}
}

// ANSI's codes.
const (
	red    = "1;31"
	green  = "1;32"
	yellow = "1;33"
	cyan   = "1;36"
)

func (p *Printer) paint(colour, word string) string {
	if !p.colour {
		return word
	}
	return "\x1b[" + colour + "m" + word + "\x1b[0m"
}
