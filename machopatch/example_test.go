package machopatch_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bundle/bundle/machopatch"
)

// Give a copy of a program a search path beside itself.
func Example() {
	original := bytes.NewReader(macProgram()) // an *os.File spares the memory
	file, err := machopatch.NewFile(original, original.Size())
	if err != nil {
		log.Fatal(err)
	}

	want := file.Linkage() // one for each architecture
	for i := range want {
		want[i].RPaths = []string{"@loader_path/../lib"}
	}
	patch, err := file.Patch(want)
	if err != nil {
		log.Fatal(err)
	}
	for _, signing := range patch.Signings() {
		fmt.Println("signed:", signing.Arch)
	}

	// The result is a reader: io.Copy it to a new file, or into an archive.
	result, err := machopatch.NewFile(patch.Apply(original), patch.Size())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Linkage()[0].RPaths)
	// Output:
	// signed: arm64
	// [@loader_path/../lib]
}

// macProgram builds an empty program for Apple silicon.
func macProgram() []byte {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "example")
	must(err)
	must(os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main; func main() {}"), 0o644))
	build := exec.Command("go", "build", "main.go")
	build.Dir, build.Env = dir, append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0")
	must(build.Run())
	data, err := os.ReadFile(filepath.Join(dir, "main"))
	must(err)
	must(os.RemoveAll(dir))
	return data
}
