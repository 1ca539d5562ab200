package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// ReadCapabilities returns what setcap has given a file of this machine, or "".
func ReadCapabilities(name string) string {
	var attribute [64]byte
	size, err := unix.Getxattr(name, CapabilityAttribute, attribute[:])
	if err != nil {
		return ""
	}
	return DecodeCapabilities(attribute[:size])
}

func writeCapabilities(file *os.File, attribute []byte) error {
	return unix.Fsetxattr(int(file.Fd()), CapabilityAttribute, attribute, 0)
}
