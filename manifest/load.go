package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bundle/bundle/internal/base/vfs"
)

const maxManifestSize = 1 << 20

// Load reads and validates a manifest. Its paths are relative to the file.
func Load(name string) (*Manifest, error) {
	m, err := load(name)
	if err != nil {
		errs := flatten(err)
		for i, err := range errs {
			errs[i] = fmt.Errorf("%s: %w", name, vfs.Cause(err))
		}
		return nil, errors.Join(errs...)
	}
	m.Dir = filepath.Dir(name)
	return m, nil
}

func load(name string) (*Manifest, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxManifestSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Parse reads and validates the text of a manifest. Its error has a line for each mistake.
func Parse(data []byte) (*Manifest, error) {
	if len(data) > maxManifestSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB for a manifest", maxManifestSize>>20)
	}
	document, err := soleDocument(data)
	if err != nil {
		return nil, explainSyntax(data, err)
	}
	m, d := new(Manifest), decoder{merging: map[*yaml.Node]bool{}}
	if document != nil {
		if err := checkSchema(document); err != nil {
			return nil, err
		}
		err = d.decode(document, reflect.ValueOf(m).Elem(), "the manifest")
	}
	const mostErrors = 50
	errs := flatten(errors.Join(err, m.Validate()))
	if len(errs) > mostErrors {
		errs = append(errs[:mostErrors], fmt.Errorf("and %d more", len(errs)-mostErrors))
	}
	if d.exhausted != nil {
		return nil, d.exhausted
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	m.Warnings = d.warnings
	return m, nil
}

// flatten undoes errors.Join.
func flatten(err error) (errs []error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, inner := range joined.Unwrap() {
			errs = append(errs, flatten(inner)...)
		}
	} else if err != nil {
		errs = append(errs, err)
	}
	return errs
}

// soleDocument returns the one document that has content, or nil if none has.
func soleDocument(data []byte) (*yaml.Node, error) {
	var found *yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case found != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here; a manifest is one document", document.Line)
		default:
			found = document.Content[0]
		}
	}
}

// checkSchema comes before the keys, as a newer format has unknown ones.
func checkSchema(document *yaml.Node) error {
	for i := 0; document.Kind == yaml.MappingNode && i < len(document.Content); i += 2 {
		var schema int
		if document.Content[i].Value == "schema" && document.Content[i+1].Decode(&schema) == nil {
			return checkVersion(schema)
		}
	}
	return nil
}

func checkVersion(schema int) error {
	if schema < 0 || schema > Schema {
		return fmt.Errorf("its schema is %d, and this release reads up to %d; upgrade bundle", schema, Schema)
	}
	return nil
}

// explainSyntax adds the likely cause to the parser's complaint.
func explainSyntax(data []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(message, "UTF-8"):
		message += "; save the file as UTF-8"
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")):
		message += "; remove the Markdown fence around the manifest"
	case regexp.MustCompile(`(?m)^ *\t`).Match(data):
		message += "; YAML is indented with spaces, not tabs"
	case bytes.ContainsRune(data, '\u00a0'):
		message += "; the file holds a no-break space, which YAML does not take for a space"
	case bytes.Contains(data, []byte(": {root}")):
		message += "; " + rootNeedsQuotes
	case regexp.MustCompile(`version: +>[= ]*\d`).Match(data):
		message += `; a constraint that starts with > needs quotes, as in ">=12.4"`
	case regexp.MustCompile(`([-:] |[\[,]) *\*`).Match(data):
		message += `; a glob that starts with * needs quotes, as in "*.so"`
	}
	return errors.New(message)
}
