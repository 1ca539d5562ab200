package code

// Starting through a stub.
const (
	NoStub          = "no-stub"
	EarlierStub     = "earlier-stub"
	RenamedVariable = "renamed-variable"
	VariablePath    = "variable-path"
	MixedGlibc      = "mixed-glibc"
	IncompleteGlibc = "incomplete-glibc"
)
