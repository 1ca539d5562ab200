package recipe

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

const rootPlaceholder = "{" + rootName + "}"

// Variable is a variable that some programs are to start with.
type Variable struct {
	Name string
	// Value holds {root} for the top of the tree.
	Value    string
	Mode     manifest.VariableMode
	Programs []string
	// PrivateIn lists the binaries in which it is renamed, so that a system program
	// that is started as a child does not read it.
	PrivateIn []string
}

func (t *teller) setVariables() error {
	loaders := t.triggers.programs()
	untold := loaders.filter(func(b *Binary) bool { return !t.told[b] })
	for _, wanted := range t.Environment {
		value, ok := t.valueOf(wanted.Value)
		switch {
		case !ok:
		case len(loaders) == 0:
			t.out.Unset = append(t.out.Unset, wanted.Name+"="+value)
		case len(untold) == 0:
		case wanted.Public:
			t.out.Variables = append(t.out.Variables, Variable{Name: wanted.Name, Value: value, Mode: wanted.Mode, Programs: untold.paths()})
		default:
			if err := t.setPrivately(wanted, value, untold); err != nil {
				return err
			}
		}
	}
	return nil
}

// valueOf fills in a list of paths, less those of parts that are not shipped. A
// list that loses all of its parts has no value.
func (t *teller) valueOf(template string) (string, bool) {
	var elements []string
	hasPlace := false
	for element := range strings.SplitSeq(template, ":") {
		filled, ok := fill(element, func(name string) (string, bool) {
			if name == rootName {
				return rootPlaceholder, true
			}
			place, ok := t.placeOf(name)
			return rootPlaceholder + "/" + place, ok
		})
		if ok && strings.HasPrefix(filled, rootPlaceholder) {
			filled = path.Clean(filled)
		}
		hasPlace = hasPlace || ok && strings.Contains(filled, rootPlaceholder)
		if ok && !slices.Contains(elements, filled) {
			elements = append(elements, filled)
		}
	}
	return strings.Join(elements, ":"), hasPlace || !placeholder().MatchString(template)
}

// setPrivately renames a variable in the files that read it for some programs. Any
// other program that loads one of those files then needs the variable too, or the
// user's own value would no longer reach it.
func (t *teller) setPrivately(wanted manifest.RecipeVariable, value string, programs Layout) error {
	candidates := t.triggers
	if len(wanted.In) > 0 {
		candidates = t.layout.named(wanted.In...)
	}
	candidates = candidates.filter(func(b *Binary) bool {
		return slices.ContainsFunc(Layout{b}.programs(), func(program *Binary) bool { return slices.Contains(programs, program) })
	})
	var readers Layout
	for _, b := range candidates {
		reads, err := namesVariable(vfs.HostContent(b.Source), wanted.Name)
		if err != nil {
			return fmt.Errorf("%s: %w", b.Source.Path, vfs.Cause(err))
		}
		if reads {
			readers = append(readers, b)
		}
	}
	if len(readers) == 0 {
		t.problem("%s is not set, as no shipped file that should read it holds that name", wanted.Name)
		return nil
	}
	untold := readers.programs().filter(func(b *Binary) bool { return !t.told[b] })
	t.out.Variables = append(t.out.Variables, Variable{wanted.Name, value, wanted.Mode, untold.paths(), readers.paths()})
	return nil
}
