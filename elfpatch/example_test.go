package elfpatch_test

import (
	"bytes"
	"fmt"
	"log"
	"os"

	"github.com/bundle/bundle/elfpatch"
)

// Give a copy of a program a search path beside itself.
func Example() {
	data, err := os.ReadFile("/bin/ls")
	if err != nil {
		log.Fatal(err)
	}
	original := bytes.NewReader(data) // an *os.File spares the memory
	file, err := elfpatch.NewFile(original, original.Size())
	if err != nil {
		log.Fatal(err)
	}

	want := file.Linkage()
	want.RunPath = []string{"$ORIGIN/../lib"}
	patch, err := file.Patch(want)
	if err != nil {
		log.Fatal(err)
	}

	// The result is a reader: io.Copy it to a new file, or into an archive.
	result, err := elfpatch.NewFile(patch.Apply(original), patch.Size())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Linkage().RunPath)
	// Output: [$ORIGIN/../lib]
}
