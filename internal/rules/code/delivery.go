package code

// Whether a delivery installs, and what of it was read.
const (
	UnmetDependency  = "unmet-dependency"
	PackageConflict  = "package-conflict"
	ReplacedPackage  = "replaced-package"
	UncheckedPackage = "unchecked-package"
	SkippedFile      = "skipped-file"
	UnreadPayload    = "unread-payload"
)
