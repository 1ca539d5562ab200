package deptree

import (
	"fmt"

	"github.com/bundle/bundle/internal/load/ldso"
)

// describeLaunch says what a stub chooses for a process, or "" if there is none.
func describeLaunch(p *ldso.Process) string {
	switch launch := p.Launch; {
	case launch == nil:
		return ""
	case launch.Glibc == nil:
		return "stub"
	case launch.OwnGlibc:
		return "stub: the bundle's glibc " + launch.Glibc.Version()
	default:
		return fmt.Sprintf("stub: the host's glibc %s, as new as the bundle's %s", p.Version, launch.Glibc.Version())
	}
}

// variablesOf lists what the stub of a program sets for a user who has set nothing.
func variablesOf(p *ldso.Process) (variables []string) {
	if p.Launch == nil {
		return nil
	}
	for _, v := range p.Launch.Variables {
		if v.IsSet(p.Launch.Choice) {
			variables = append(variables, v.Name+"="+v.Value)
		}
	}
	return variables
}
