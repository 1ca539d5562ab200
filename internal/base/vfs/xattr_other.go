//go:build !linux

package vfs

import (
	"errors"
	"os"
)

// ReadCapabilities returns "" where file capabilities do not exist.
func ReadCapabilities(string) string { return "" }

func writeCapabilities(*os.File, []byte) error { return errors.ErrUnsupported }
