package code

// Decisions while packing.
const (
	UnusedPattern    = "unused-pattern"
	LeftOut          = "left-out"
	IncompleteRecipe = "incomplete-recipe"
	ChangedFile      = "changed-file"
	RestrictedFile   = "restricted-file"
	StaleChecksum    = "stale-checksum"
	PreferredLibrary = "preferred-library"
	DefaultVersion   = "default-version"
	PathConflict     = "path-conflict"
	UnknownLicense   = "unknown-license"
	UnknownPackage   = "unknown-package"
	LooseDependency  = "loose-dependency"
)
