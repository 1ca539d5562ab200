package manifest

// Role is what a file of a bundle is for. A reader treats one that it does not
// know like RoleData.
type Role string

// The roles.
const (
	RoleData    Role = ""
	RoleProgram Role = "program"
	RoleLibrary Role = "library"
	RolePlugin  Role = "plugin"
	RoleConfig  Role = "config"
	RoleDev     Role = "dev" // needed only to build against the bundle
	RoleDoc     Role = "doc"
	RoleDebug   Role = "debug"
	// RoleForeign marks a binary for another system, which is neither relocated nor checked.
	RoleForeign Role = "foreign"
)
