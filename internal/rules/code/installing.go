package code

// Installing.
const (
	InstallRules    = "install-rules"
	NoBuildID       = "no-build-id"
	FileConflict    = "file-conflict"
	KeptFile        = "kept-file"
	BrokenDependent = "broken-dependent"
	OtherPrefix     = "other-prefix"
)
