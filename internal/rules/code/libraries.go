package code

// Finding libraries.
const (
	MissingLibrary     = "missing-library"
	BadLibrary         = "bad-library"
	UnknownLibrary     = "unknown-library"
	AbsentLibrary      = "absent-library"
	Prerequisite       = "prerequisite"
	StubLibrary        = "stub-library"
	MissingInterpreter = "missing-interpreter"
	PrivilegedProgram  = "privileged-program"
	OutsideTree        = "outside-tree"
	BuildPath          = "build-path"
	WorkingDirectory   = "working-directory"
	LibraryPath        = "library-path"
	LoadOrder          = "load-order"
	ShadowedRuntime    = "shadowed-runtime"
	DuplicateLibrary   = "duplicate-library"
)
