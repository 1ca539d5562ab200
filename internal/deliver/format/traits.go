package format

// Traits says how a format treats the parts of a bundle. With the zero value
// each part is an artifact under its own name.
type Traits struct {
	// HoldsAllParts is set if there is only ever one artifact.
	HoldsAllParts bool
	// DevPart replaces "dev" in the name of that part.
	DevPart string
	// DebugPart names the package of debug files, if the format has one.
	DebugPart string
}

// TraitsOf returns what a format's method Traits does, if it has one.
func TraitsOf(f Format) Traits {
	if special, ok := f.(interface{ Traits() Traits }); ok {
		return special.Traits()
	}
	return Traits{}
}
