package testrun

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

func (o outcome) addTo(report *verify.Report) {
	output := string(o.Output)
	if o.Dropped > 0 {
		output = fmt.Sprintf("(%s of earlier output were not kept)\n%s", text.Size(o.Dropped), output)
	}
	report.Tests = append(report.Tests, verify.Test{Command: o.Command, Target: o.Root, OK: o.Failure == "", Output: output})
	if o.Failure == "" {
		return
	}
	f := verify.Finding{
		Code: code.TestFailed, Severity: verify.Error, Target: o.Root,
		Message: fmt.Sprintf("`%s` %s in %s", o.Command, o.Failure, cmp.Or(o.Root, "a bare root")),
		Output:  output, Paths: o.Diagnosis.Missed, Fix: strings.Join(o.advice(), "; "), Manifest: o.Diagnosis.Remedy.Lines(),
	}
	if len(f.Paths) > 0 {
		f.Message += fmt.Sprintf(", and missed %s that the build host has", text.Count(len(f.Paths), "file"))
	}
	report.Add(f)
}

func (o outcome) advice() (parts []string) {
	d := o.Diagnosis
	switch {
	case d.Confirmed:
		parts = append(parts, "add the lines below to bundle.yaml, as the test passed with those files and variables")
	case len(d.Remedy.Lines()) > 0:
		parts = append(parts, "the lines below ship what was missed, but the test did not pass with that alone")
	case d.TraceError != "":
		parts = append(parts, "the files that it looked for could not be traced: "+d.TraceError)
	}
	if len(d.Fixed) > 0 {
		parts = append(parts, fmt.Sprintf("only a deb or rpm can put files at %s, so pack no other format, or tell the program another place by an option",
			text.Some(d.Fixed, 2)))
	}
	if len(d.Remedy.Vendor) > 0 {
		parts = append(parts, "to leave a declared library to the target, test on a root that has it")
	}
	if o.Root == "" && (d.NeedsSystem || o.NotFound) {
		parts = append(parts, "a bare root has no programs but the bundle's, not even sh; name a root or an image with --target")
	}
	if o.TimedOut {
		parts = append(parts, "if it only needs longer, raise --test-timeout")
	}
	return parts
}
