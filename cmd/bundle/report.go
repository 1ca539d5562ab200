package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/ui/render"
	"github.com/bundle/bundle/verify"
)

// A ciReport is the value of --report.
type ciReport string

const githubReport ciReport = "github"

func (r *ciReport) String() string { return string(*r) }
func (r *ciReport) Type() string   { return "string" }

func (r *ciReport) Set(name string) error {
	if *r = ciReport(name); *r != githubReport {
		return errors.New("there is only github")
	}
	return nil
}

func (a *app) addReportFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&a.ci, "report", "also give annotations and a step summary for `github` Actions")
}

// reportToCI does what --report asks for. Each of sections adds to the step summary.
func (a *app) reportToCI(report *verify.Report, sections ...func(*render.Printer)) error {
	if a.ci != githubReport {
		return nil
	}
	if a.json {
		a.log.Annotations(report)
	} else {
		a.out.Annotations(report)
	}
	name := os.Getenv("GITHUB_STEP_SUMMARY")
	if name == "" {
		return nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("the step summary: %w", err)
	}
	summary := render.NewPrinter(file, render.Normal)
	summary.StepSummary(report)
	for _, add := range sections {
		add(summary)
	}
	return errors.Join(summary.Err, file.Close())
}
