package relocate_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"

	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

func ExamplePlan() {
	tree, err := relocate.Plan(context.Background(), &manifest.Manifest{Inputs: manifest.List{"/bin/tar"}})
	if err != nil {
		log.Fatal(err)
	}
	defer tree.Close()

	// The plan is a file system. tree.WriteDir would store it.
	programs, _ := fs.Glob(tree, "bin/*")
	fmt.Println(programs, tree.Report.OK, tree.Record.Library("libc.so.6").Class)
	// Output: [bin/tar] true platform
}
