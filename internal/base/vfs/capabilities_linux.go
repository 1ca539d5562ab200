package vfs

import "syscall"

// HasCapabilities reports whether setcap has been run on a file of this machine.
func HasCapabilities(name string) bool {
	size, err := syscall.Getxattr(name, "security.capability", nil)
	return err == nil && size > 0
}
