package plan

import (
	"path"
	"regexp"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// File says where a node of the tree came from, and what it is for.
type File struct {
	Path string
	// Source is a path of this machine. It is empty if the file is generated.
	Source string
	Role   Role
	// Part names the package that holds the file. The main one has no name.
	Part string
	// Recipe names the recipe that ships it.
	Recipe string
	// Served is set if a built-in recipe answers for the paths that are compiled into it.
	Served bool
	// Needs lists the libraries that a program, library or plugin asks for.
	Needs []*Need
}

// Role is what a file is for.
type Role = manifest.Role

// The roles.
const (
	RoleProgram = manifest.RoleProgram
	RoleLibrary = manifest.RoleLibrary
	RolePlugin  = manifest.RolePlugin
	RoleData    = manifest.RoleData
	RoleConfig  = manifest.RoleConfig
	RoleDev     = manifest.RoleDev
	RoleDoc     = manifest.RoleDoc
	RoleDebug   = manifest.RoleDebug
	RoleForeign = manifest.RoleForeign
)

var (
	docPath = regexp.MustCompile(`^(share/)?(doc|gtk-doc|info|licenses|man)/`)
	devPath = regexp.MustCompile(`^include/|(^|/)(pkgconfig|cmake|aclocal)/|\.(a|la)$`)
)

// roleAt returns the role of a file that is no binary, by its place.
func roleAt(name string, node *vfs.Node) Role {
	switch {
	case node.Config != vfs.NotConfig:
		return RoleConfig
	case docPath.MatchString(name):
		return RoleDoc
	case devPath.MatchString(name):
		return RoleDev
	case path.Ext(name) == ".debug":
		return RoleDebug
	}
	return RoleData
}
