package elfpatch

import (
	"bytes"
	"fmt"
)

// refuseTrailingData fails if the file ends in bytes that no header describes.
func (e *editor) refuseTrailingData() error {
	end := e.old.DescribedSize()
	if end >= e.old.Size {
		return nil
	}
	// Some tools pad a file with zeros to a page boundary.
	if extra := e.old.Size - end; extra < largestPage {
		tail, err := e.old.ReadRange(e.source, end, extra, "the end of the file")
		if err != nil || len(bytes.Trim(tail, "\x00")) == 0 {
			return err
		}
	}
	return fmt.Errorf("%w (%d bytes at offset %d); link it with the final search path, or append the data afterwards",
		ErrTrailingData, e.old.Size-end, end)
}
