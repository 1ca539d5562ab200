//go:build linux

package verify_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bundle/bundle/verify"
)

func ExampleCheckPaths() {
	ctx := context.Background()
	old, err := verify.OpenTarget(ctx, "manylinux_2_17")
	if err != nil {
		log.Fatal(err)
	}
	defer old.Close()

	report, err := verify.CheckPaths(ctx, []string{"/bin/sh"}, verify.Options{Targets: []*verify.Target{old}})
	if err != nil {
		log.Fatal(err) // the check could not be done
	}
	fmt.Println("ok:", report.OK)
	fmt.Println(report.Findings[0].Severity, report.Findings[0].Code)
	// Output:
	// ok: false
	// error library-too-old
}
