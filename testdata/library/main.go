// Relocates the program argv[1] into the directory argv[2], and checks the result.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
	"github.com/bundle/bundle/verify"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	tree := must(relocate.Plan(ctx, &manifest.Manifest{Inputs: os.Args[1:2]}))
	defer tree.Close()
	if err := tree.WriteDir(ctx, os.Args[2]); err != nil {
		log.Fatal(err, tree.Report.Findings)
	}
	target := must(verify.OpenTarget(ctx, "debian:13"))
	defer target.Close()
	report := must(verify.Check(ctx, os.DirFS(os.Args[2]), verify.Options{Targets: []*verify.Target{target}}))
	fmt.Println("loads on debian:13:", report.OK)
}
