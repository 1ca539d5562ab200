package code

// What a program needs once it runs.
const (
	EmbeddedPath = "embedded-path"
	TestFailed   = "test-failed"
)
