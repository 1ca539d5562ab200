// Package code names the kinds of finding. The names are stable, and
// docs/findings.md explains each.
package code

// NotDone stands in a JSON report for the error that ended the command.
const NotDone = "not-done"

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

// Versions and symbols.
const (
	LibraryTooOld      = "library-too-old"
	UnversionedLibrary = "unversioned-library"
	VersionConstraint  = "version-constraint"
	ConstraintMet      = "constraint-met"
	UnknownVersion     = "unknown-version"
	UndefinedSymbol    = "undefined-symbol"
	UncheckedSymbols   = "unchecked-symbols"
	Underlinked        = "underlinked"
	SymbolSize         = "symbol-size"
)

// What a file demands of the machine and the loader.
const (
	WrongArchitecture = "wrong-architecture"
	ISALevel          = "isa-level"
	PageSize          = "page-size"
	ExecutableStack   = "executable-stack"
	PackedRelocations = "packed-relocations"
	NotExecutable     = "not-executable"
)

// macOS.
const (
	AssumedLibrary = "assumed-library"
	BadSignature   = "bad-signature"
	LostSignature  = "lost-signature"
	DuplicatePath  = "duplicate-path"
	MinimumOS      = "minimum-os"
)

// Plugins.
const (
	BadPlugin       = "bad-plugin"
	PluginHost      = "plugin-host"
	UncheckedDlopen = "unchecked-dlopen"
)

// Bundles and packages.
const (
	ModifiedFile           = "modified-file"
	BrokenLink             = "broken-link"
	UnsupportedCompression = "unsupported-compression"
)

// Decisions made while packing.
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

// Installed trees.
const (
	InstallRules = "install-rules"
	EmbeddedPath = "embedded-path"
	NoBuildID    = "no-build-id"
	FileConflict = "file-conflict"
	KeptFile     = "kept-file"
)
