package code

// macOS.
const (
	AssumedLibrary = "assumed-library"
	BadSignature   = "bad-signature"
	LostSignature  = "lost-signature"
	DuplicatePath  = "duplicate-path"
	MinimumOS      = "minimum-os"
)
