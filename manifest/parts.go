package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/text"
)

// DevPart is the name of the part that needs no globs. It takes headers, link
// names, static archives, and the files of pkg-config and CMake.
const DevPart = "dev"

// Part is a package that is split off the main one, and named NAME-PART.
type Part struct {
	Name string `yaml:"name"`
	// Files holds globs for a file's name, or for its path in the tree.
	Files       List    `yaml:"files"`
	Description string  `yaml:"description"`
	Depends     List    `yaml:"depends"`
	Recommends  List    `yaml:"recommends"`
	Suggests    List    `yaml:"suggests"`
	Conflicts   List    `yaml:"conflicts"`
	Replaces    List    `yaml:"replaces"`
	Provides    List    `yaml:"provides"`
	Scripts     Scripts `yaml:"scripts"`
}

// Parts is a list of parts. In YAML each may be one string, NAME or NAME=GLOB.
type Parts []Part

// UnmarshalText implements encoding.TextUnmarshaler, for NAME or NAME=GLOB.
func (p *Part) UnmarshalText(written []byte) error {
	name, glob, hasGlob := strings.Cut(string(written), "=")
	*p = Part{Name: strings.TrimSpace(name)}
	if hasGlob {
		p.Files = List{strings.TrimSpace(glob)}
	}
	return p.validate()
}

// With returns the list with a part added. The globs of a name that it has already join that part's.
func (parts Parts) With(added Part) Parts {
	parts = slices.Clone(parts)
	i := slices.IndexFunc(parts, func(p Part) bool { return p.Name == added.Name })
	if i < 0 {
		return append(parts, added)
	}
	parts[i].Files = slices.Concat(parts[i].Files, added.Files)
	return parts
}

// Packaging returns the part's relations and scripts.
func (p *Part) Packaging() Packaging {
	return Packaging{
		Depends: p.Depends, Recommends: p.Recommends, Suggests: p.Suggests,
		Conflicts: p.Conflicts, Replaces: p.Replaces, Provides: p.Provides, Scripts: p.Scripts,
	}
}

var partName = text.Pattern(`^[a-z0-9]+([.+-][a-z0-9]+)*$`)

// The names that some format gives to the dev part, or to the debug files.
var reservedParts = []string{"devel", "dbg", "dbgsym", "debug", "debuginfo"}

func (p *Part) validate() error {
	switch {
	case !partName().MatchString(p.Name) || len(p.Name) > 40:
		return fmt.Errorf("%q is not a name for a part: it takes up to 40 lower-case letters, digits and . + -, as in 'cuda=libggml-cuda*'", p.Name)
	case slices.Contains(reservedParts, p.Name):
		return fmt.Errorf("the name %s is kept for the packages of --split dev and --split-debug; choose another", p.Name)
	case len(p.Files) == 0 && p.Name != DevPart:
		return fmt.Errorf("the part %s has no files; give a glob, as in '%[1]s=libfoo*'", p.Name)
	}
	for _, pattern := range p.Files {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("the part %s: %q is not a valid glob", p.Name, pattern)
		}
	}
	return (&Manifest{Description: p.Description}).Validate()
}

func (parts Parts) validate() error {
	var errs []error
	for i, part := range parts {
		errs = append(errs, part.validate())
		if slices.ContainsFunc(parts[:i], func(earlier Part) bool { return earlier.Name == part.Name }) {
			errs = append(errs, fmt.Errorf("packages lists %s twice; give one entry all of its files", part.Name))
		}
	}
	return errors.Join(errs...)
}
