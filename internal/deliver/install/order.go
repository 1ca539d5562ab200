package install

import (
	"cmp"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// A turn says when a step is taken. Steps of one turn keep their order.
type turn int

const (
	turnUnused        turn = iota // the old version's programs do not read it
	turnSwitch                    // of a versioned install
	turnLinkToProgram             // from then on, that program starts in the new version
	turnData
	turnLibrary
	turnProgram
	turnRemoval
	turnReceipt
)

// plainTurn keeps together the files that only work with each other, as a
// program that starts between the first and the last of them may fail.
func plainTurn(s step) turn {
	switch {
	case s.role == manifest.RoleProgram:
		return turnProgram
	case s.role == manifest.RolePlugin, s.Old && (s.role == manifest.RoleLibrary || isSharedLibrary(s.Path)):
		return turnLibrary
	case !s.Old, s.role == manifest.RoleDev, s.role == manifest.RoleDoc, s.role == manifest.RoleDebug:
		return turnUnused
	}
	return turnData
}

// versionedTurn adds links before the switch gives them a target, and replaces
// nothing before it.
func versionedTurn(s step) turn {
	if s.Old {
		return turnData
	}
	return turnUnused
}

// convertingTurn leaves the plain install alone until its programs have become
// links, so that each one starts either wholly old or wholly new.
func convertingTurn(s step) turn {
	switch {
	case vfs.Contains(versionsDir, s.Path):
		return turnUnused
	case s.role == manifest.RoleProgram:
		return turnLinkToProgram
	}
	return turnData
}

// order sorts the steps for the sake of those who use the prefix meanwhile.
func (c *change) order(versioned bool) {
	turnOf := plainTurn
	if versioned && c.old.Bundle != "" && !c.old.IsVersioned() {
		turnOf = convertingTurn
	} else if versioned {
		turnOf = versionedTurn
	}
	turns := map[string]turn{}
	for _, s := range c.Steps {
		own := turnOf(s)
		switch {
		case s.Switch:
			own = turnSwitch
		case isReceipt(s.Path):
			own = turnReceipt
		case !s.New:
			own = turnRemoval
		}
		// A directory's step comes before those of its entries.
		turns[s.Path] = max(own, turns[path.Dir(s.Path)])
	}
	slices.SortStableFunc(c.Steps, func(a, b step) int { return cmp.Compare(turns[a.Path], turns[b.Path]) })
}

// roleOf goes by the mode too, as the first release's records name no roles.
func roleOf(file manifest.File) manifest.Role {
	if file.Role == manifest.RoleData && file.Mode&0o111 != 0 && !isSharedLibrary(file.Path) {
		return manifest.RoleProgram
	}
	return file.Role
}
