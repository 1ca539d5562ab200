package code

// Bundles and packages.
const (
	ModifiedFile           = "modified-file"
	BrokenLink             = "broken-link"
	UnsupportedCompression = "unsupported-compression"
	NotDone                = "not-done"
)
