package code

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
