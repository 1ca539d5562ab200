package manifest_test

import (
	"fmt"
	"log"

	"github.com/bundle/bundle/manifest"
)

func Example() {
	m, err := manifest.Parse([]byte(`
name: demo
version: 1.10
inputs: build/bin
formats: tar.zst, deb
external:
  - libcublas.so.12 >=12.4, <13
`))
	if err != nil {
		log.Fatal(err)
	}
	cublas := m.External[0]
	fmt.Println(m.Name, m.Version, m.Formats)
	fmt.Println(cublas.Name, cublas.Version.Allows("12.9.2.10"), cublas.Version.Allows("12.0.1.189"))
	// Output:
	// demo 1.10 [tar.zst deb]
	// libcublas.so.12 true false
}
