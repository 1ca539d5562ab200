//go:build slow

package install

func init() {
	versionedTrees, versionedStride = versions+kindChanges, 1
	starts = 10_000
}
