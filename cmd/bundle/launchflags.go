package main

import (
	"fmt"
	"strings"

	"github.com/bundle/bundle/manifest"
)

// addLaunchFlags adds --portable and --env. A variable that the manifest has
// too gets the flag's value, and keeps its mode and programs.
func (f *manifestFlags) addLaunchFlags() {
	f.toggle("portable", "ship glibc too, so that programs run on older systems, on musl and in an empty root", func(m *manifest.Manifest) *bool { return &m.Portable })
	assignments := f.set.StringArray("env", nil, "start programs with `NAME=VALUE`, unless the user has set NAME; {root} is the bundle's root")
	f.edit("env", func(m *manifest.Manifest) error {
		if m.Environment == nil {
			m.Environment = manifest.Environment{}
		}
		for _, assignment := range *assignments {
			name, value, ok := strings.Cut(assignment, "=")
			if !ok {
				return fmt.Errorf("--env %q has no value; write NAME=VALUE, such as 'APP_DATA={root}/share/app'", assignment)
			}
			variable := m.Environment[name]
			variable.Value = value
			m.Environment[name] = variable
		}
		return nil
	})
}
