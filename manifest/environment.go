package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/object/stub"
)

// Environment holds, by name, the variables that the bundle's programs start with.
type Environment map[string]Variable

// Variable says how one is set. In YAML it may be its value alone.
type Variable struct {
	// Value may hold {root}, which is the bundle's root at run time.
	Value string       `yaml:"value"`
	Mode  VariableMode `yaml:"mode"`
	// Programs holds globs for names, or for paths in the tree. None means all.
	Programs List `yaml:"programs"`
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Variable) UnmarshalText(value []byte) error {
	*v = Variable{Value: string(value)}
	return nil
}

// VariableMode says what becomes of a value that the user has set.
type VariableMode string

// The modes. The empty one is IfUnset. Prepend and Append join with a colon.
const (
	IfUnset  VariableMode = "if-unset"
	Override VariableMode = "override"
	Prepend  VariableMode = "prepend"
	Append   VariableMode = "append"
)

var variableModes = []VariableMode{IfUnset, Override, Prepend, Append}

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *VariableMode) UnmarshalText(name []byte) error {
	*m = VariableMode(name)
	return checkChoice("mode", *m, variableModes)
}

// Launch is the part of a record that says how some programs start. Each of them
// has a stub, which is what counts at run time.
type Launch struct {
	Programs []string `json:"programs"`
	// Glibc is the release that they use where the host's is older, if they are portable.
	Glibc     string        `json:"glibc,omitempty"`
	Variables []SetVariable `json:"variables,omitempty"`
}

// SetVariable is a variable that a stub sets.
type SetVariable struct {
	Name string `json:"name"`
	// PrivateName is set in place of Name, if shipped files were changed to read that.
	PrivateName string       `json:"private_name,omitempty"`
	Value       string       `json:"value"`
	Mode        VariableMode `json:"mode"`
	Reason      string       `json:"reason,omitempty"` // empty if the user asked for it
}

var (
	variableName = text.Pattern(`^[A-Za-z_][A-Za-z0-9_]*$`)
	misspeltRoot = text.Pattern(`(?i)\$?\{ *root *\}`)
)

func (m *Manifest) validateEnvironment() error {
	for _, name := range slices.Sorted(maps.Keys(m.Environment)) {
		if !variableName().MatchString(name) {
			return fmt.Errorf("%q is not the name of a variable; use letters, digits and _", name)
		}
		if err := m.Environment[name].validate(); err != nil {
			return fmt.Errorf("the variable %s: %w", name, err)
		}
	}
	return nil
}

func (v Variable) validate() error {
	if strings.Contains(v.Value, "\x00") || !utf8.ValidString(v.Value) {
		return fmt.Errorf("%q holds a NUL or bytes that are not UTF-8", v.Value)
	}
	for _, token := range misspeltRoot().FindAllString(v.Value, -1) {
		if token != stub.RootToken {
			return fmt.Errorf("the bundle's root is written %s, not %s", stub.RootToken, token)
		}
	}
	for _, pattern := range v.Programs {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q is not a valid glob", pattern)
		}
	}
	return checkChoice("mode", cmp.Or(v.Mode, IfUnset), variableModes)
}

// decodeEnvironment reads the one mapping whose keys the user chooses.
func (d *decoder) decodeEnvironment(node *yaml.Node, out reflect.Value, key string) error {
	if node.Kind != yaml.MappingNode {
		return errorAt(node, `%s needs names with values, such as NAME: "{root}/share"`, key)
	}
	environment, lines := Environment{}, map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, err := d.follow(pair[0])
		if err != nil {
			return err
		}
		if lines[name.Value] != 0 {
			return errorAt(name, "%q is already set on line %d", name.Value, lines[name.Value])
		}
		lines[name.Value] = name.Line
		if value := pair[1]; value.Style == yaml.FlowStyle && len(value.Content) == 2 && value.Content[0].Value == "root" {
			return errorAt(value, "%s: %s", name.Value, rootNeedsQuotes)
		}
		var variable Variable
		if err := d.decode(pair[1], reflect.ValueOf(&variable).Elem(), key); err != nil {
			return err
		}
		environment[name.Value] = variable
	}
	out.Set(reflect.ValueOf(environment))
	return nil
}

const rootNeedsQuotes = `a value that starts with {root} needs quotes, as in "{root}/share"`
