package macbundle

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"

	"howett.net/plist"

	"github.com/bundle/bundle/internal/base/vfs"
)

// The limits of a property list. The decoder recurses, and in the binary form
// takes time quadratic in the depth, which only the number of objects bounds.
const (
	plistSizeLimit    = 64 << 20
	plistDepthLimit   = 256
	binaryObjectLimit = 1 << 15
)

func readPlist[T any](root *vfs.Root, name string, into *T) error {
	data, err := root.ReadFile(name, plistSizeLimit)
	if err != nil {
		return vfs.Cause(err)
	}
	return parsePlist(data, into)
}

func parsePlist[T any](data []byte, into *T) (err error) {
	if err := checkNesting(data); err != nil {
		return err
	}
	// The decoder indexes past the end of some damaged binary lists.
	defer func() {
		if failure := recover(); failure != nil {
			err = errors.New("it is not a property list")
		}
	}()
	_, err = plist.Unmarshal(data, into)
	return err
}

func checkNesting(data []byte) error {
	const trailerSize, objectCountField = 32, 8
	if bytes.HasPrefix(data, []byte("bplist")) {
		if len(data) >= trailerSize && binary.BigEndian.Uint64(data[len(data)-trailerSize+objectCountField:]) > binaryObjectLimit {
			return fmt.Errorf("it has more than the limit of %d objects", binaryObjectLimit)
		}
		return nil
	}
	decoder, isXML := xml.NewDecoder(bytes.NewReader(data)), false
	// The decoder falls back on the text form unless the first element is one of a list.
	opensList := func(element xml.StartElement) bool { return element.Name.Local == "plist" }
	for depth := 0; depth <= plistDepthLimit; {
		token, err := decoder.RawToken()
		switch token := token.(type) {
		case xml.StartElement:
			depth, isXML = depth+1, isXML || depth == 0 && opensList(token)
		case xml.EndElement:
			depth--
		}
		switch {
		case err == nil:
		case isXML && bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("<")):
			return nil
		case bytes.Count(data, []byte("("))+bytes.Count(data, []byte("{")) > binaryObjectLimit: // the old text form
			return fmt.Errorf("it has more than the limit of %d objects", binaryObjectLimit)
		default:
			return nil
		}
	}
	return fmt.Errorf("it is nested more than the limit of %d deep", plistDepthLimit)
}
