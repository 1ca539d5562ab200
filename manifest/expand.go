package manifest

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
)

// expandedKeys are those whose values may name environment variables.
var expandedKeys = []string{
	"version", "release", "inputs", "exclude", "external_path", "library_path", "sysroot", "plugins", "plugin_host",
	"targets", "output", "prefix", "src", "dst", "key_file", "preinstall", "postinstall", "preremove", "postremove",
}

// expand replaces each ${NAME} in a key's value. $${ stands for ${ itself. An
// empty variable counts as unset: CI systems give missing ones that way, and
// "${DIR}/lib" must not quietly become "/lib".
func expand(key, value string) (_ string, err error) {
	if !slices.Contains(expandedKeys, key) {
		return value, nil
	}
	value = variable.ReplaceAllStringFunc(value, func(reference string) string {
		if reference == "$${" {
			return "${"
		}
		name := variable.FindStringSubmatch(reference)[1]
		switch {
		case err != nil:
		case name == "":
			err = errors.New("a variable is written ${NAME}, and a literal ${ as $${")
		case os.Getenv(name) == "":
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return os.Getenv(name)
	})
	return value, err
}

var variable = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?`)
