package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/text"
)

// Validate reports every field that is malformed. [Load] and [Parse] call
// it; so does everything that takes a Manifest.
func (m *Manifest) Validate() error {
	return errors.Join(
		checkVersion(m.Schema), m.validateNames(), m.validateText(), m.validateLibraries(), m.validateOutput(), m.validateAccept(),
		m.validateTests(), m.validateEnvironment(), m.validateHardware(), m.Packages.validate(), m.Image.validate(),
	)
}

func (m *Manifest) validateNames() error {
	var errs []error
	for _, field := range []struct{ key, value, pattern, rule string }{
		{"name", m.Name, `^[\pL\pN_][\pL\pN_.+-]{0,99}$`, "letters, digits and . _ + -, starting with a letter or digit"},
		{"version", m.Version, `^[A-Za-z0-9][A-Za-z0-9._+~^-]{0,99}$`, "letters, digits and . _ + ~ ^ -, starting with a letter or digit"},
		{"release", m.Release, `^[A-Za-z0-9][A-Za-z0-9.+~]{0,39}$`, "letters, digits and . + ~"},
	} {
		if field.value != "" && !regexp.MustCompile(field.pattern).MatchString(field.value) {
			errs = append(errs, fmt.Errorf("%s %q cannot be part of a file or package name; use %s", field.key, field.value, field.rule))
		}
	}
	if _, err := strconv.ParseUint(cmp.Or(m.Epoch, "0"), 10, 31); err != nil {
		errs = append(errs, fmt.Errorf("epoch %q is not a whole number", m.Epoch))
	}
	return errors.Join(errs...)
}

// validateText keeps metadata from adding lines to a control file or header.
func (m *Manifest) validateText() error {
	var errs []error
	lines := [][2]string{
		{"maintainer", m.Maintainer}, {"license", m.License}, {"homepage", m.Homepage}, {"section", m.Section},
		{"priority", m.Priority}, {"summary", m.RPM.Summary}, {"group", m.RPM.Group}, {"vendor", m.RPM.Vendor},
		{"packager", m.RPM.Packager}, {"prefix", m.Prefix},
		{"description", strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ").Replace(m.Description)},
	}
	for _, line := range lines {
		if strings.ContainsFunc(line[1], unicode.IsControl) || !utf8.ValidString(line[1]) {
			errs = append(errs, fmt.Errorf("%s %q holds a line break, a control character or bytes that are not UTF-8", line[0], line[1]))
		}
	}
	return errors.Join(errs...)
}

func (m *Manifest) validateLibraries() error {
	var errs []error
	sonames := slices.Clone(m.Vendor)
	for _, external := range m.External {
		sonames = append(sonames, external.Name)
	}
	for _, pattern := range sonames {
		if pattern == "" || strings.ContainsAny(pattern, "/ ,") {
			errs = append(errs, fmt.Errorf("%q is not a soname such as libfoo.so.1, or a glob such as 'libfoo*'; give one per entry", pattern))
		}
	}
	for _, pattern := range slices.Concat(sonames, m.AllowUndefined) {
		if _, err := path.Match(pattern, ""); err != nil {
			errs = append(errs, fmt.Errorf("%q is not a valid glob", pattern))
		}
	}
	for _, pattern := range slices.Concat(m.Exclude, m.Plugins) {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			errs = append(errs, fmt.Errorf("%q is not a valid glob", pattern))
		}
	}
	for _, dir := range m.ExternalPath {
		rest := strings.TrimPrefix(strings.TrimPrefix(dir+"/", "$ORIGIN"), "${ORIGIN}")
		if !path.IsAbs(rest) || dir == "" || strings.ContainsAny(rest, ":$\x00") {
			errs = append(errs, fmt.Errorf("external path %q must be absolute or start with $ORIGIN, without : or another $, as it goes into a search path", dir))
		}
	}
	if slices.Contains(m.Inputs, "") {
		errs = append(errs, errors.New("an input is an empty string"))
	}
	return errors.Join(errs...)
}

func (m *Manifest) validateAccept() error {
	var errs []error
	for _, a := range m.Accept {
		switch {
		case a.Code == "" || a.Reason == "":
			errs = append(errs, fmt.Errorf("the accept entry %q needs a code and a reason", cmp.Or(a.Code, a.File)))
		case !doublestar.ValidatePattern(a.File):
			errs = append(errs, fmt.Errorf("%q is not a valid glob", a.File))
		}
	}
	return errors.Join(errs...)
}

func (m *Manifest) validateOutput() error {
	errs := []error{checkChoice("layout", cmp.Or(m.Layout, Keep), layouts)}
	for _, format := range m.Formats {
		errs = append(errs, checkChoice("format", format, formats))
	}
	contents := m.Contents
	for _, overrides := range m.Overrides.All() {
		contents = slices.Concat(contents, overrides.Contents)
	}
	for _, content := range contents {
		if err := content.validate(); err != nil {
			errs = append(errs, fmt.Errorf("contents entry %q: %w", cmp.Or(content.Dst, content.Src), err))
		}
	}
	if m.Prefix != "" && !path.IsAbs(m.Prefix) {
		errs = append(errs, fmt.Errorf("prefix %q must be an absolute path", m.Prefix))
	}
	return errors.Join(errs...)
}

var account = text.Pattern(`^([A-Za-z_][A-Za-z0-9_.-]{0,30})?$`)

func (c *Content) validate() error {
	switch {
	case c.Dst == "":
		return errors.New("it needs a dst")
	case c.Src == "" && c.Type != TypeDir:
		return errors.New("it needs a src")
	case slices.Contains(strings.Split(c.Dst, "/"), ".."):
		return errors.New(`dst may not hold ".."`)
	case c.Packager != "" && !c.Packager.IsPackage():
		return fmt.Errorf("packager %q is not deb, rpm, apk or archlinux", c.Packager)
	case !account().MatchString(c.FileInfo.Owner) || !account().MatchString(c.FileInfo.Group):
		return errors.New("owner and group must be names of accounts")
	}
	return checkChoice("type", cmp.Or(c.Type, TypeFile), contentTypes)
}
