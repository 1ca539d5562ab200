package manifest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
)

var (
	// verbatimKeys hold text for other programs, in which ${ is theirs.
	verbatimKeys = []string{"text", "pattern"}
	// proseKeys may speak of a variable, so one that is not set stays as written.
	proseKeys = []string{"description", "summary", "reason"}
	// pathKeys hold paths of this machine, which may start with ~.
	pathKeys = []string{
		"inputs", "exclude", "library_path", "sysroot", "plugins", "plugin_host", "targets", "output", "prefix",
		"src", "key_file", "preinstall", "postinstall", "preremove", "postremove",
	}

	variable     = text.Pattern(`\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?`)
	bareVariable = text.Pattern(`\$[A-Za-z_]\w*`)
)

// expand replaces the variables and the ~ in a key's value. warn is told of what
// looks like either, and stays.
func expand(key, value string, warn func(error)) (string, error) {
	if slices.Contains(verbatimKeys, key) {
		return value, nil
	}
	for _, bare := range bareVariable().FindAllString(value, -1) {
		if os.Getenv(bare[1:]) != "" && !slices.Contains(proseKeys, key) {
			warn(fmt.Errorf("%s stays as written; for the variable's value, write ${%s}", bare, bare[1:]))
		}
	}
	if key == "dst" && strings.HasPrefix(value, "~") {
		warn(errors.New("~ is a directory's name here, as a package cannot know a home directory"))
	}
	var failure error
	value = variable().ReplaceAllStringFunc(value, func(reference string) string {
		replacement, err := valueOf(reference)
		if err == nil {
			return replacement
		}
		if slices.Contains(proseKeys, key) {
			warn(fmt.Errorf("%s stays as written: %w", reference, err))
		} else if failure == nil {
			failure = err
		}
		return reference
	})
	if failure != nil || !slices.Contains(pathKeys, key) {
		return value, failure
	}
	return vfs.ExpandHome(value)
}

// valueOf takes an empty variable for unset: CI systems give missing ones that
// way, and "${DIR}/lib" must not quietly become "/lib".
func valueOf(reference string) (string, error) {
	name := strings.Trim(reference, "${}")
	switch {
	case reference == "$${":
		return "${", nil
	case name == "":
		return "", errors.New("a variable is written ${NAME}, and a literal ${ as $${")
	case os.Getenv(name) != "":
		return os.Getenv(name), nil
	case name == "ORIGIN":
		return "$ORIGIN", nil // the loader's
	}
	return "", fmt.Errorf("the environment variable %s is not set", name)
}
