package relocate

import (
	"context"
	"errors"
)

// staging is what running the build's install step has left.
type staging struct {
	// roots replaces the inputs, unless it is nil. inputs are those as the user named them.
	roots  []string
	inputs []Input
	// buildTrees are where the staged files were built; name is a default for the bundle.
	buildTrees []string
	name       string
}

func stageInstall(_ context.Context, j *job) error {
	if j.FromInstall {
		return errors.New("from_install is not supported yet")
	}
	return nil
}
