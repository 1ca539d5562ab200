//go:build !linux

package vfs

// HasCapabilities is false where file capabilities do not exist.
func HasCapabilities(string) bool { return false }
