package relocate_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

func ExamplePlanRelease() {
	output, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(output) }()

	release, err := relocate.PlanRelease(context.Background(), &manifest.Manifest{
		Name: "my-tar", Version: "1.0", Inputs: manifest.List{"/bin/tar"}, Prefix: "/opt/my-tar",
		Formats: manifest.Formats{manifest.TarZst, manifest.Deb, manifest.RPM}, Output: output,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer release.Close()

	// Write refuses a release whose Report is not OK.
	artifacts, err := release.Write(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, artifact := range artifacts {
		fmt.Println(artifact.Format)
	}
	// Output:
	// tar.zst
	// deb
	// rpm
	// checksums
}
