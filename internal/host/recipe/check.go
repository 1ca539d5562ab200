package recipe

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/manifest"
)

var (
	validName     = lazyRegexp(`^[a-z][a-z0-9-]{0,63}$`)
	validVariable = lazyRegexp(`^[A-Za-z_]\w*$`)
	// sourceNames are the placeholders for places of the build host.
	sourceNames = []string{hereName, prefixName, versionName}
)

// check reports the first mistake in a recipe.
func check(r *manifest.Recipe) error {
	switch {
	case !validName().MatchString(r.Name) || r.Name == allRecipes:
		return fmt.Errorf("its name must be lower-case letters, digits and hyphens, and not %q", allRecipes)
	case len(r.When) == 0 && r.Symbol == "":
		return errors.New("it has no trigger; name the library or program that it is for under when")
	}
	var parts []string
	// placed holds the names that stand for a place in the bundle.
	placed := []string{privateName}
	for _, part := range r.Parts {
		if slices.Contains(parts, part.Name) {
			return fmt.Errorf("two parts are named %q", part.Name)
		}
		parts = append(parts, part.Name)
		if !part.KeepPosition {
			placed = append(placed, part.Name)
		}
	}
	for _, name := range slices.Concat(r.With, r.Without) {
		if !slices.Contains(parts, name) {
			return unknownName("part", name, parts)
		}
	}
	for _, part := range r.Parts {
		if err := checkPart(&part, r.PrivatePrefix, placed); err != nil {
			return fmt.Errorf("the part %q: %w", part.Name, err)
		}
	}
	if err := checkGlobs(r.When, r.Skip); err != nil {
		return err
	}
	return checkInstructions(r, placed)
}

func checkPart(part *manifest.RecipePart, privatePrefix bool, placed []string) error {
	switch {
	case !validName().MatchString(part.Name):
		return errors.New("its name must be lower-case letters, digits and hyphens")
	case slices.Contains(sourceNames, part.Name) || part.Name == privateName || part.Name == rootName:
		return errors.New("its name is that of a placeholder; choose another")
	case len(part.Stated)+len(part.From) == 0:
		return errors.New("it needs from or stated, to say where its files are")
	case part.To != "" && (part.KeepPosition || privatePrefix):
		return errors.New("to cannot be combined with keep_position or private_prefix")
	case part.InApp != "" && !isInside(part.InApp):
		return fmt.Errorf("in_app %q must be a plain path from an app's Contents, such as PlugIns", part.InApp)
	case part.To != "" && !isInside(part.To):
		return fmt.Errorf("to %q must be a plain path from the bundle's private directory, such as share/data", part.To)
	}
	for _, from := range part.From {
		if err := checkPlaceholders(from, sourceNames); err != nil {
			return err
		}
	}
	for _, rewrite := range part.Rewrite {
		if _, err := regexp.Compile(rewrite.Pattern); err != nil {
			return err
		}
		if len(rewrite.In) == 0 || rewrite.Pattern == "" {
			return errors.New("a rewrite needs in and pattern")
		}
		if err := checkPlaceholders(rewrite.Text, placed); err != nil {
			return err
		}
	}
	return checkGlobs(part.When, part.Stated, part.From, part.Only, part.Skip, []string{part.Holds, part.MadeFrom})
}

func checkInstructions(r *manifest.Recipe, placed []string) error {
	for _, file := range r.Write {
		if !isInside(file.File) || path.Clean(file.File) == "." {
			return fmt.Errorf("the file %q must be a plain path from the bundle's private directory", file.File)
		}
		if file.InApp != "" && (!isInside(file.InApp) || path.Clean(file.InApp) == ".") {
			return fmt.Errorf("in_app %q must be a plain path from an app's Contents, such as Resources/app.conf", file.InApp)
		}
		if err := checkPlaceholders(file.Text, placed); err != nil {
			return err
		}
	}
	for _, edit := range r.Edits {
		if edit.Stated == "" || !edit.CondaLength && !strings.Contains(edit.Text, "/") {
			return errors.New("an edit needs stated, and a path with a slash as its text")
		}
		if err := errors.Join(checkPlaceholders(edit.Stated, sourceNames), checkPlaceholders(edit.Text, placed)); err != nil {
			return err
		}
	}
	for _, variable := range r.Environment {
		if !validVariable().MatchString(variable.Name) {
			return fmt.Errorf("%q is not the name of a variable", variable.Name)
		}
		if err := checkPlaceholders(variable.Value, append(slices.Clone(placed), rootName)); err != nil {
			return err
		}
	}
	return nil
}

func isInside(name string) bool {
	return fs.ValidPath(path.Clean(name)) && !placeholder().MatchString(name)
}

func checkPlaceholders(template string, known []string) error {
	for _, name := range placeholdersIn(template) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("in %q: %w", template, unknownName("placeholder", name, known))
		}
	}
	return nil
}

func checkGlobs(lists ...[]string) error {
	for _, pattern := range slices.Concat(lists...) {
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q is not a valid glob", pattern)
		}
	}
	return nil
}
