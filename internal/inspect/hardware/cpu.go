package hardware

import (
	"fmt"

	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/rules/code"
)

// CPU is the processor that files are judged against.
type CPU struct {
	Level cpucode.Level
	// Exact is set if Level is one processor's, rather than the least that a
	// system may have.
	Exact bool
	// Of names the system. It is empty if the bundle may go to any, or, with
	// Exact, if the user named the level.
	Of string
}

// Judge returns what keeps files from running on the processor.
func (c CPU) Judge(files []*File) (problems []Problem) {
	for _, f := range files {
		if f.CPUError != nil {
			problems = append(problems, Problem{Code: code.UncheckedHardware, Gravity: MayFail, Cause: "instructions of " + f.Name, File: f,
				Message: fmt.Sprintf("the instructions of %s were not checked: %v", f.Name, f.CPUError)})
		}
		if f.Marked > c.Level {
			problems = append(problems, c.marked(f))
		}
		if level := f.level(); level > max(f.Marked, c.Level) && (c.Exact || !isCommon(level)) {
			problems = append(problems, c.unmarked(f))
		}
	}
	return problems
}

// isCommon reports whether nearly every processor in use has a level.
func isCommon(level cpucode.Level) bool { return level <= cpucode.X86V2 }

func (c CPU) marked(f *File) Problem {
	p := c.problem(f, f.Marked)
	p.Message = fmt.Sprintf("a processor of level %s is needed, and %s", f.Marked, c.shortfall())
	switch {
	case c.Exact:
		p.Gravity = Fails
	case c.Of == "" && isCommon(f.Marked):
		p.Gravity = Works
	}
	return p
}

func (c CPU) unmarked(f *File) Problem {
	use := f.Unmarked
	place := fmt.Sprintf("at address %#x", use.Address)
	if use.Function != "" {
		place = "in " + diagnose.DemangleAll([]string{use.Function})[0]
	}
	p := c.problem(f, f.level())
	p.Cause, p.Function = "unmarked "+p.Cause, use.Function
	p.Message = fmt.Sprintf("%s uses %s %s, with no sign of a run-time check; that takes a processor of level %s, and %s",
		f.Name, use.Extension, place, f.level(), c.shortfall())
	return p
}

func (c CPU) problem(f *File, level cpucode.Level) Problem {
	p := Problem{Code: code.ISALevel, Gravity: MayFail, Cause: level.String(), File: f}
	p.Fix = fmt.Sprintf("build with a lower -march, such as -march=%s", c.Level)
	if !c.Exact {
		p.Fix += fmt.Sprintf("; or add --cpu %s if every machine has that", level)
	}
	return p
}

func (c CPU) shortfall() string {
	switch {
	case c.Exact && c.Of == "":
		return fmt.Sprint("the one named is ", c.Level)
	case c.Exact:
		return fmt.Sprintf("%s has %s", c.Of, c.Level)
	case c.Of == "":
		return "a user may have an older one"
	}
	return c.Of + " may have an older one"
}
