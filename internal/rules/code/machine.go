package code

// The machine.
const (
	WrongArchitecture = "wrong-architecture"
	ISALevel          = "isa-level"
	PageSize          = "page-size"
	ExecutableStack   = "executable-stack"
	PackedRelocations = "packed-relocations"
	UnknownRelocation = "unknown-relocation"
	ForeignLibc       = "foreign-libc"
	NotExecutable     = "not-executable"
)
