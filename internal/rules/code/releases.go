package code

// Split packages, and differences between releases.
const (
	BrokenSplit    = "broken-split"
	RaisedFloor    = "raised-floor"
	LostGPU        = "lost-gpu"
	NewRequirement = "new-requirement"
	RemovedSymbol  = "removed-symbol"
	RemovedFile    = "removed-file"
	UncheckedTypes = "unchecked-types"
)
