package code

// Bundles and packages.
const (
	ModifiedFile           = "modified-file"
	BrokenLink             = "broken-link"
	UnsupportedCompression = "unsupported-compression"
	NotKept                = "not-kept"
	NotDone                = "not-done"
)
