package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/manifest"
)

const reportSchema = 1

// Severity says whether a finding makes a check fail.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // something will not load, or a constraint is broken
	Warning Severity = "warning" // it loads, but only by chance, or could not be proven to
	Note    Severity = "note"
)

func (s Severity) rank() int { return slices.Index([]Severity{Error, Warning, Note}, s) }

// Code is the stable name of a kind of finding, such as "missing-library".
type Code string

// Finding is one cause of trouble, however many files it affects.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Target   string   `json:"target,omitempty"`
	// File is where the trouble was first met. Files lists all, if there are more.
	File    string   `json:"file,omitempty"`
	Files   []string `json:"files,omitempty"`
	Library string   `json:"library,omitempty"`
	// Symbols are as the files spell them, so C++ names are mangled.
	Symbols []string `json:"symbols,omitempty"`
	// Chain leads from a program, through the libraries that it needs, to File.
	Chain    []string `json:"chain,omitempty"`
	Searched []string `json:"searched,omitempty"`
	Nearby   []string `json:"nearby,omitempty"`
	// Output is the end of what a test printed.
	Output string `json:"output,omitempty"`
	// Paths lists files of the build host that a program needs, or may need.
	Paths []string `json:"paths,omitempty"`
	Fix   string   `json:"fix,omitempty"`
	// Manifest holds the lines of YAML that Fix asks to add.
	Manifest []string `json:"manifest,omitempty"`
	// Accepted is the reason why the finding is only a note.
	Accepted string `json:"accepted,omitempty"`
}

// Report is the result of a check.
type Report struct {
	Schema   int       `json:"schema"`
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`

	Programs  int       `json:"programs"`
	Libraries int       `json:"libraries"`
	Targets   []Verdict `json:"targets,omitempty"`
	// Floor lists the oldest platform releases that the binaries load on, and
	// Meets the built-in targets that have those.
	Floor []Requirement `json:"floor,omitempty"`
	Meets []string      `json:"meets,omitempty"`
	// Tests lists the commands that were run.
	Tests []Test `json:"tests,omitempty"`

	// Hardware is the least that the binaries run on. It is nil if any will do.
	Hardware *manifest.Hardware `json:"hardware,omitempty"`

	strict      bool
	acceptances []acceptance
}

// Verdict sums up one target.
type Verdict struct {
	Target string `json:"target"`
	// Basis is what is known of the target: "files", "profile", "symbol tables"
	// or "version ceilings".
	Basis    string `json:"basis"`
	OK       bool   `json:"ok"`
	Errors   int    `json:"errors"`
	Warnings int    `json:"warnings"`
}

// Test is one run of a command in a sandbox.
type Test struct {
	Command string `json:"command"`
	// Target is empty for a root of only the platform and declared libraries.
	Target string `json:"target,omitempty"`
	OK     bool   `json:"ok"`
	// Output is the end of what it printed.
	Output string `json:"output"`
}

// Requirement is the oldest release of a part of the platform that will do.
type Requirement struct {
	Name    string `json:"name"` // such as glibc
	Version string `json:"version"`
	// Files and Symbols are those that set it.
	Files   []string `json:"files"`
	Symbols []string `json:"symbols,omitempty"`
}

// NewReport returns a report without findings. If strict is set, warnings make
// it fail too.
func NewReport(strict bool) *Report {
	return &Report{Schema: reportSchema, OK: true, Findings: []Finding{}, strict: strict}
}

// Add enters findings, the gravest first, and updates the verdicts.
func (r *Report) Add(findings ...Finding) {
	for _, f := range findings {
		r.accept(&f)
		r.Findings = append(r.Findings, f)
		fails := f.Severity == Error || f.Severity == Warning && r.strict
		r.OK = r.OK && !fails
		for i := range r.Targets {
			if v := &r.Targets[i]; f.Target == "" || f.Target == v.Target {
				v.OK = v.OK && !fails
				switch f.Severity {
				case Error:
					v.Errors++
				case Warning:
					v.Warnings++
				}
			}
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity.rank(), b.Severity.rank()) })
}

// String returns the finding as lines for a terminal, with long lists cut short.
func (f Finding) String() string { return f.format(5) }

// Verbose is String with every file and symbol.
func (f Finding) Verbose() string {
	return f.format(len(f.Symbols) + len(f.Files) + len(f.Paths) + len(f.Output))
}

func (f Finding) format(limit int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s[%s]: %s", f.Severity, f.Code, text.Printable(f.Message))
	row := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				fmt.Fprintf(&out, "\n  %-10s %s", label, text.Printable(value))
				label = ""
			}
		}
	}
	if len(f.Chain) > 1 || len(f.Chain) == 1 && !strings.Contains(f.Message, f.File) {
		row("needed by", strings.Join(f.Chain, " -> "))
	}
	if f.Chain == nil && f.Files == nil && !strings.Contains(f.Message, f.File) {
		row("file", f.File)
	}
	row("files", text.Some(f.Files, limit))
	shown := slices.Clone(f.Symbols)
	copy(shown, diagnose.DemangleAll(shown[:min(len(shown), limit+1)]))
	row("symbols", text.Some(shown, limit))
	row("searched", f.Searched...)
	row("nearby", f.Nearby...)
	const outputLinesPerItem = 4
	row("output", text.LastLines(f.Output, outputLinesPerItem*limit)...)
	row("paths", text.Some(f.Paths, limit))
	row("fix", f.Fix)
	row("manifest", f.Manifest...)
	row("accepted", f.Accepted)
	return out.String()
}
