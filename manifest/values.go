package manifest

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
)

var (
	formats        = []Format{TarGz, TarZst, Zip, Deb, RPM, APK, ArchLinux, OCI, Dir}
	packageFormats = []Format{Deb, RPM, APK, ArchLinux}
	layouts        = []Layout{Keep, Collect}
	classes        = []Class{Own, Vendored, Declared, Platform}
	contentTypes   = []ContentType{TypeFile, TypeTree, TypeDir, TypeSymlink, TypeConfig, TypeConfigNoReplace, TypeConfigMissingOK}
)

func checkChoice[T ~string](what string, value T, choices []T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	if closest := text.Closest(string(value), names); closest != "" && value != "" {
		return fmt.Errorf("unknown %s %q; did you mean %q? There are %s", what, value, closest, strings.Join(names, ", "))
	}
	return fmt.Errorf("unknown %s %q; there are %s", what, value, strings.Join(names, ", "))
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Format) UnmarshalText(name []byte) error {
	*f = Format(name)
	return checkChoice("format", *f, formats)
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Layout) UnmarshalText(name []byte) error {
	*l = Layout(name)
	return checkChoice("layout", *l, layouts)
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *ContentType) UnmarshalText(name []byte) error {
	*t = ContentType(name)
	return checkChoice("type", *t, contentTypes)
}

// MarshalText implements encoding.TextMarshaler.
func (m Mode) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%04o", vfs.UnixMode(fs.FileMode(m))), nil
}

// UnmarshalText implements encoding.TextUnmarshaler. 755, 0755 and 0o755 are
// the same mode.
func (m *Mode) UnmarshalText(octal []byte) error {
	bits, err := strconv.ParseUint(strings.TrimPrefix(string(octal), "0o"), 8, 12)
	if err != nil {
		return fmt.Errorf("%q is not an octal mode such as 0644", octal)
	}
	*m = Mode(vfs.FromUnixMode(uint32(bits)))
	return nil
}

// soname matches up to the first operator that is not in a glob's brackets.
var soname = text.Pattern(`^(\[[^\]\s]*\]|[^\s<>=!^~])*`)

// ParseExternal reads a soname or glob and an optional constraint, such as
// "libcublas.so.12 >=12.4, <13".
func ParseExternal(declaration string) (External, error) {
	declaration = strings.TrimSpace(declaration)
	end := len(soname().FindString(declaration))
	version, err := ParseConstraint(declaration[end:])
	return External{Name: declaration[:end], Version: version}, err
}

// UnmarshalText implements encoding.TextUnmarshaler, as [ParseExternal].
func (e *External) UnmarshalText(declaration []byte) (err error) {
	*e, err = ParseExternal(string(declaration))
	return err
}
