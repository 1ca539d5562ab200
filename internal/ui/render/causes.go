package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/verify"
)

// A cause is a finding as it is shown: once, however many targets gave it. A
// report has an entry for each target, since programs select them by that.
type cause struct {
	verify.Finding
	targets []string
	// also holds what other targets add to the message, such as another version.
	also []string
}

// causesOf joins the findings that differ only in their target, and in the
// numbers of their message.
func causesOf(report *verify.Report) (causes []*cause) {
	byKey := map[string]*cause{}
	for _, f := range report.Findings {
		wording := strings.Map(dropDigit, messageWithoutTarget(f))
		key := fmt.Sprintf("%q", []string{string(f.Code), string(f.Severity), wording, f.Library, f.File, f.Fix, fmt.Sprint(f.Files, f.Symbols)})
		c := byKey[key]
		if c == nil || f.Target == "" || c.Target == "" || slices.Contains(c.targets, f.Target) {
			c = &cause{Finding: f}
			byKey[key], causes = c, append(causes, c)
		}
		c.targets = append(c.targets, f.Target)
		if messageWithoutTarget(f) != messageWithoutTarget(c.Finding) {
			c.also = append(c.also, f.Message)
		}
		for _, hint := range f.Nearby {
			if !slices.Contains(c.Nearby, hint) {
				c.Nearby = append(slices.Clip(c.Nearby), hint)
			}
		}
	}
	return causes
}

func messageWithoutTarget(f verify.Finding) string {
	name := cmp.Or(f.Target, "the build host")
	if name == "host" {
		name = "this host"
	}
	if rest, isSubject := strings.CutPrefix(f.Message, name+" "); isSubject {
		return rest
	}
	message := f.Message
	for _, lead := range []string{" on ", " of ", ", and "} {
		message = strings.ReplaceAll(message, lead+name, "")
	}
	return message
}

func dropDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// targetRows returns the lines that say which of a report's targets a cause is
// about, unless its message does.
func (c *cause) targetRows(report *verify.Report) (rows string) {
	for _, message := range c.also {
		rows += "\n  also       " + text.Printable(message)
	}
	switch {
	case len(c.targets) > 1:
		rows += "\n  targets    " + text.Printable(strings.Join(c.targets, ", "))
	case c.Target != "" && c.Target != "host" && len(report.Targets) > 1 && !strings.Contains(c.Message, c.Target):
		rows += "\n  target     " + text.Printable(c.Target)
	}
	return rows
}
