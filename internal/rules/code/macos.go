package code

// macOS.
const (
	AssumedLibrary = "assumed-library"
	BadSignature   = "bad-signature"
	LostSignature  = "lost-signature"
	DuplicatePath  = "duplicate-path"
	CaseCollision  = "case-collision"
	BadSeal        = "bad-seal"
	NewSeal        = "new-seal"
	MinimumOS      = "minimum-os"
)
