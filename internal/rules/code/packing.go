package code

// Decisions while packing.
const (
	UnusedPattern    = "unused-pattern"
	LeftOut          = "left-out"
	PreferredLibrary = "preferred-library"
	DefaultVersion   = "default-version"
	PathConflict     = "path-conflict"
	UnknownLicense   = "unknown-license"
	UnknownPackage   = "unknown-package"
	LooseDependency  = "loose-dependency"
)
