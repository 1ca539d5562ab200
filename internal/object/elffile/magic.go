package elffile

import (
	"bytes"
	"debug/elf"
)

// HasMagic reports whether a file that starts with head claims to be ELF.
func HasMagic(head []byte) bool { return bytes.HasPrefix(head, []byte(elf.ELFMAG)) }
