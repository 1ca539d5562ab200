package manifest

// The YAML library's own decoder reports a mistake in terms of Go types, and
// cannot suggest a key. This one walks the same struct tags, and words each
// error for whoever wrote the file.

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bundle/bundle/internal/base/text"
)

// Limits on what aliases may expand to.
const (
	maxValues = 200_000
	maxText   = 4 * maxManifestSize
)

// synonyms leads from the names that flags and other tools use to ours.
var synonyms = map[string]string{
	"format": "formats", "target": "targets", "plugin": "plugins", "files": "contents",
	"requires": "depends", "url": "homepage", "licence": "license", "source": "src", "destination": "dst",
}

type decoder struct {
	values, text int
	merging      map[*yaml.Node]bool
	warnings     []string
	// exhausted is set once a limit is passed, which ends the work.
	exhausted error
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", node.Line, fmt.Errorf(format, args...))
}

// decode stores node in out. key names it in errors. It goes on past a mistake,
// and leaves out the value that held it.
func (d *decoder) decode(node *yaml.Node, out reflect.Value, key string) error {
	node, err := d.follow(node)
	if err != nil {
		return err
	}
	warn := func(err error) { d.warnings = append(d.warnings, errorAt(node, "%s: %w", key, err).Error()) }
	if isNull(node) {
		if node.Value == "~" && (key == "output" || key == "prefix") {
			warn(errors.New(`~ alone is YAML for no value; for your home directory, write "~"`))
		}
		return nil
	}
	_, isText := out.Addr().Interface().(encoding.TextUnmarshaler)
	switch fields := fieldsOf(out); {
	case out.Type() == reflect.TypeFor[Environment]():
		return d.decodeEnvironment(node, out, key)
	case out.Kind() == reflect.Slice:
		return d.decodeList(node, out, key)
	case node.Kind == yaml.MappingNode && len(fields) > 0:
		return d.decodeFields(node, fields, key, map[string]bool{})
	case out.Kind() == reflect.Struct && !isText:
		return errorAt(node, "%s needs keys with values, such as %q", key, fields.keys()[0]+": ...")
	case node.Kind != yaml.ScalarNode:
		return errorAt(node, "%s needs a single value; put it in quotes if it holds a colon or brackets", key)
	}
	if err := decodeScalar(node, out, key, warn); err != nil {
		out.SetZero()
		return errorAt(node, "%s: %w", key, err)
	}
	return nil
}

func (d *decoder) follow(node *yaml.Node) (*yaml.Node, error) {
	target := cmp.Or(node.Alias, node)
	d.values, d.text = d.values+1, d.text+len(target.Value)
	if d.values > maxValues || d.text > maxText {
		d.exhausted = cmp.Or(d.exhausted, errorAt(node, "with its aliases expanded, the manifest passes the limit of %d values or %d MiB", maxValues, maxText>>20))
	}
	return target, d.exhausted
}

func decodeScalar(node *yaml.Node, out reflect.Value, key string, warn func(error)) error {
	value := node.Value
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		return fmt.Errorf("a value that starts with %q needs quotes", node.Tag)
	}
	if node.Style == 0 && strings.IndexAny(value, "“”‘’") == 0 {
		return fmt.Errorf(`%s is in typographic quotes; use " or '`, value)
	}
	value, err := expand(key, strings.TrimSpace(value), warn)
	if err != nil {
		return err
	}
	if unmarshaler, ok := out.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return unmarshaler.UnmarshalText([]byte(value))
	}
	if out.Kind() == reflect.String {
		out.SetString(value) // as written, so that version 1.10 is not 1.1
		return nil
	}
	if unquoted := (yaml.Node{Kind: yaml.ScalarNode, Value: value}); unquoted.Decode(out.Addr().Interface()) != nil {
		if out.Kind() == reflect.Bool {
			return fmt.Errorf("%q is neither true nor false", value)
		}
		return fmt.Errorf("%q is not a number", value)
	}
	return nil
}

func (d *decoder) decodeList(node *yaml.Node, out reflect.Value, key string) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	if node.Kind == yaml.ScalarNode && out.Type() == reflect.TypeFor[Formats]() {
		items = nil
		for _, name := range strings.SplitN(node.Value, ",", maxValues) {
			items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: name, Line: node.Line})
		}
	}
	items = slices.DeleteFunc(slices.Clone(items), isNull)
	out.Set(reflect.MakeSlice(out.Type(), 0, len(items)))
	var errs []error
	for _, item := range items {
		value := reflect.New(out.Type().Elem()).Elem()
		switch err := d.decode(item, value, key); {
		case d.exhausted != nil:
			return err
		case err != nil:
			errs = append(errs, err)
		default:
			out.Set(reflect.Append(out, value))
		}
	}
	return errors.Join(errs...)
}

// decodeFields fills a struct's fields, but for those that are already set: a
// merged key yields to one that came before it.
func (d *decoder) decodeFields(node *yaml.Node, fields fieldMap, parent string, isSet map[string]bool) error {
	lines := map[string]int{}
	var merges []*yaml.Node
	var errs []error
	for pair := range slices.Chunk(node.Content, 2) {
		key, err := d.follow(pair[0])
		if err != nil {
			return err
		}
		value := pair[1]
		field, known := fields[key.Value]
		switch {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.ShortTag() == "!!merge":
			merges = append(merges, value)
		case !known:
			errs = append(errs, unknownKey(key, parent, fields.keys()))
		case lines[key.Value] != 0:
			errs = append(errs, errorAt(key, "%q is already set on line %d", key.Value, lines[key.Value]))
		case isSet[key.Value]:
			lines[key.Value] = key.Line
		default:
			lines[key.Value], isSet[key.Value] = key.Line, true
			errs = append(errs, d.decode(value, field, key.Value))
		}
	}
	for _, merge := range merges {
		if err := d.merge(merge, fields, parent, isSet); err != nil {
			return errors.Join(append(errs, err)...)
		}
	}
	return errors.Join(errs...)
}

func (d *decoder) merge(node *yaml.Node, fields fieldMap, parent string, isSet map[string]bool) error {
	target, err := d.follow(node)
	switch {
	case err != nil:
		return err
	case target.Kind != yaml.MappingNode:
		return errorAt(node, "<< needs keys with values")
	case d.merging[target]:
		return errorAt(node, "<< merges these keys into themselves")
	}
	d.merging[target] = true
	defer delete(d.merging, target)
	return d.decodeFields(target, fields, parent, isSet)
}

func unknownKey(key *yaml.Node, parent string, known []string) error {
	suggestion := synonyms[strings.ToLower(key.Value)]
	if !slices.Contains(known, suggestion) {
		suggestion = text.Closest(key.Value, known)
	}
	if suggestion != "" {
		return errorAt(key, "unknown key %q; did you mean %q?", key.Value, suggestion)
	}
	return errorAt(key, "unknown key %q; %s may have %s", key.Value, parent, strings.Join(known, ", "))
}

// fieldMap holds a struct's fields by their keys.
type fieldMap map[string]reflect.Value

func fieldsOf(value reflect.Value) fieldMap {
	if value.Kind() != reflect.Struct {
		return nil
	}
	fields := fieldMap{}
	for _, field := range reflect.VisibleFields(value.Type()) {
		if key := field.Tag.Get("yaml"); key != "" && key != "-" && !field.Anonymous {
			fields[key] = value.FieldByIndex(field.Index)
		}
	}
	return fields
}

func (f fieldMap) keys() []string { return slices.Sorted(maps.Keys(f)) }
