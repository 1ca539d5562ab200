package code

// Installing.
const (
	InstallRules = "install-rules"
	EmbeddedPath = "embedded-path"
	NoBuildID    = "no-build-id"
	FileConflict = "file-conflict"
	KeptFile     = "kept-file"
)
