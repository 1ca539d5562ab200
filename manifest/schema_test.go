package manifest

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/bundle.schema.json")

type jsonSchema struct {
	Dialect     string                 `json:"$schema,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	Patterns    map[string]*jsonSchema `json:"patternProperties,omitempty"`
	Additional  *bool                  `json:"additionalProperties,omitempty"`
}

// A schemaMaker takes structure from the types, and words from the manual.
type schemaMaker struct {
	t        *testing.T
	meanings map[string]string
	used     map[string]bool
}

func enumOf[T ~string](choices []T) *jsonSchema {
	s := new(jsonSchema)
	for _, choice := range choices {
		s.Enum = append(s.Enum, string(choice))
	}
	return s
}

func (m *schemaMaker) of(kind reflect.Type, key string) *jsonSchema {
	text := &jsonSchema{Type: []string{"string", "number", "null"}}
	switch kind {
	case reflect.TypeFor[Format]():
		return enumOf(formats)
	case reflect.TypeFor[Layout]():
		return enumOf(layouts)
	case reflect.TypeFor[ContentType]():
		return enumOf(contentTypes)
	case reflect.TypeFor[VariableMode]():
		return enumOf(variableModes)
	case reflect.TypeFor[Environment]():
		variable := &jsonSchema{AnyOf: []*jsonSchema{text, m.object(kind.Elem(), key)}}
		return &jsonSchema{Type: []string{"object"}, Patterns: map[string]*jsonSchema{variableName().String(): variable}, Additional: new(false)}
	case reflect.TypeFor[Formats]():
		return &jsonSchema{AnyOf: []*jsonSchema{text, {Type: []string{"array"}, Items: enumOf(formats)}}}
	case reflect.TypeFor[Constraint]():
		return text
	}
	switch kind.Kind() {
	case reflect.Bool:
		return &jsonSchema{Type: []string{"boolean"}}
	case reflect.Int:
		return &jsonSchema{Type: []string{"integer"}}
	case reflect.Slice:
		item := m.of(kind.Elem(), key)
		return &jsonSchema{AnyOf: []*jsonSchema{item, {Type: []string{"array"}, Items: item}}}
	case reflect.Struct:
		if kind == reflect.TypeFor[External]() || kind == reflect.TypeFor[Part]() {
			return &jsonSchema{AnyOf: []*jsonSchema{text, m.object(kind, key)}}
		}
		return m.object(kind, key)
	}
	return text
}

func (m *schemaMaker) object(kind reflect.Type, parent string) *jsonSchema {
	s := &jsonSchema{Type: []string{"object"}, Properties: map[string]*jsonSchema{}, Additional: new(false)}
	for key, field := range fieldsOf(reflect.New(kind).Elem()) {
		row := parent + "." + key
		if m.meanings[row] == "" {
			row = key
		}
		if m.used[row] = true; m.meanings[row] == "" {
			m.t.Errorf("docs/manifest.md has no row for %s.%s", parent, key)
		}
		s.Properties[key] = m.of(field.Type(), key)
		s.Properties[key].Description = m.meanings[row]
	}
	return s
}

func TestSchemaAndManualFollowTheTypes(t *testing.T) {
	const file = "../docs/bundle.schema.json"
	manual, err := os.ReadFile("../docs/manifest.md")
	if err != nil {
		t.Fatal(err)
	}
	maker := schemaMaker{t, map[string]string{}, map[string]bool{}}
	for _, row := range regexp.MustCompile("(?m)^\\| `([\\w.]+)` \\| (.*) \\|$").FindAllStringSubmatch(string(manual), -1) {
		maker.meanings[row[1]] = strings.ReplaceAll(row[2], `\|`, "|")
	}
	schema := maker.of(reflect.TypeFor[Manifest](), "")
	for key := range maker.meanings {
		if !maker.used[key] {
			t.Errorf("docs/manifest.md describes %s, which is no key", key)
		}
	}
	schema.Dialect, schema.Description = "http://json-schema.org/draft-07/schema#", "bundle.yaml, schema 1"
	want, err := json.MarshalIndent(schema, "", " ")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(file, want, 0o644)
	}
	if got, _ := os.ReadFile(file); err != nil || string(got) != string(want) {
		t.Errorf("%s is stale (%v); run go test ./manifest -update", file, err)
	}

	t.Setenv("VERSION", "1.0")
	if _, err := Parse(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1]); err != nil {
		t.Errorf("the manual's example: %v", err)
	}
}
