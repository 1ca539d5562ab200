package dyld

// A .tbd file describes a library, and then any that are inlined in it. Each list
// of symbols applies to some targets, such as "arm64-macos". Versions 3 and 4 are
// YAML documents and version 5 is JSON; all are first brought into one form.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bundle/bundle/internal/object/machofile"
)

const (
	stubSizeLimit = 64 << 20
	// Parsed, an item takes some hundred bytes however short it is.
	stubItemLimit = 1 << 20
	// The YAML decoder takes time quadratic in the keys of a mapping.
	stubKeyLimit = 64
)

// A stub is one library, as seen by one architecture.
type stub struct {
	installName   string
	compatibility machofile.Version
	symbols       symbolSet
	reexports     []string
}

// A document is one library, for all its targets.
type document struct {
	installName   string
	compatibility string
	targets       []string
	sections      []section
}

type section struct {
	targets                      []string // nil for all
	symbols, libraries           []string
	classes, exceptions, members []string // of Objective-C
}

// parseStubs returns the libraries of a file that serve an architecture, or none
// if the first does not.
func parseStubs(data []byte, arch machofile.Arch) ([]stub, error) {
	items := 0
	for _, mark := range []string{",", ":", "- ", "-\n", "[", "{", "?"} {
		items += bytes.Count(data, []byte(mark))
	}
	if items > stubItemLimit {
		return nil, fmt.Errorf("it has more than the limit of %d items", stubItemLimit)
	}
	parse := parseYAML
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		parse = parseJSON
	}
	documents, err := parse(data)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, errors.New("it describes no library")
	}
	var stubs []stub
	for i, d := range documents {
		if d.installName == "" || len(d.targets) == 0 {
			return nil, fmt.Errorf("library %d has no install name or no targets", i+1)
		}
		if target := d.targetFor(arch); target != "" {
			s, err := d.stub(target)
			if err != nil {
				return nil, err
			}
			stubs = append(stubs, s)
		} else if i == 0 {
			break
		}
	}
	return stubs, nil
}

// targetFor picks the target that serves an architecture. The system's own
// libraries are arm64e, and serve arm64 programs too.
func (d *document) targetFor(arch machofile.Arch) string {
	other := map[machofile.Arch]machofile.Arch{machofile.ARM64: machofile.ARM64E, machofile.X86_64H: machofile.X86_64}
	for _, choice := range []machofile.Arch{arch, other[arch]} {
		if target := string(choice) + "-macos"; slices.Contains(d.targets, target) {
			return target
		}
	}
	return ""
}

func (d *document) stub(target string) (stub, error) {
	s := stub{installName: d.installName, compatibility: major(1), symbols: symbolSet{}}
	if d.compatibility != "" {
		if err := s.compatibility.UnmarshalText([]byte(d.compatibility)); err != nil {
			return s, err
		}
	}
	add := func(prefix string, names []string) {
		for _, name := range names {
			s.symbols[prefix+name] = struct{}{}
		}
	}
	for _, part := range d.sections {
		if part.targets != nil && !slices.Contains(part.targets, target) {
			continue
		}
		add("", part.symbols)
		add("_OBJC_CLASS_$_", part.classes)
		add("_OBJC_METACLASS_$_", part.classes)
		add("_OBJC_EHTYPE_$_", part.exceptions)
		add("_OBJC_IVAR_$_", part.members)
		s.reexports = append(s.reexports, part.libraries...)
	}
	return s, nil
}

// yamlTargets is "targets" in version 4, and "archs" in version 3.
type yamlTargets struct{ Targets, Archs []string }

type yamlDocument struct {
	For           yamlTargets `yaml:",inline"`
	Version       int         `yaml:"tbd-version"`
	Platform      string
	InstallName   string `yaml:"install-name"`
	Compatibility string `yaml:"compatibility-version"`

	Exports, Reexports []yamlSection
	Libraries          []yamlSection `yaml:"reexported-libraries"`
}

type yamlSection struct {
	For                yamlTargets `yaml:",inline"`
	Symbols, Libraries []string
	LibrariesV3        []string `yaml:"re-exports"`
	Weak               []string `yaml:"weak-symbols"`
	WeakV3             []string `yaml:"weak-def-symbols"`
	ThreadLocal        []string `yaml:"thread-local-symbols"`
	Classes            []string `yaml:"objc-classes"`
	Exceptions         []string `yaml:"objc-eh-types"`
	Members            []string `yaml:"objc-ivars"`
}

func (t yamlTargets) on(platform string) []string {
	if platform == "macosx" || platform == "zippered" {
		platform = "macos"
	} else {
		platform = "other"
	}
	targets := append([]string{}, t.Targets...)
	for _, arch := range t.Archs {
		targets = append(targets, arch+"-"+platform)
	}
	return targets
}

func parseYAML(data []byte) ([]document, error) {
	var documents []document
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if !isPlain(&node) {
			return nil, fmt.Errorf("it has an alias, or a mapping with more than %d keys", stubKeyLimit)
		}
		var y yamlDocument
		if err := node.Decode(&y); err != nil {
			return nil, firstProblem(err)
		}
		if tag := node.Content[0].Tag; tag != "!tapi-tbd-v3" && (tag != "!tapi-tbd" || y.Version != 4) {
			return nil, errors.New("it is not a stub of version 3, 4 or 5")
		}
		d := document{installName: y.InstallName, compatibility: y.Compatibility, targets: y.For.on(y.Platform)}
		for _, s := range slices.Concat(y.Exports, y.Reexports, y.Libraries) {
			d.sections = append(d.sections, section{
				targets:   s.For.on(y.Platform),
				symbols:   slices.Concat(s.Symbols, s.Weak, s.WeakV3, s.ThreadLocal),
				libraries: slices.Concat(s.Libraries, s.LibrariesV3),
				classes:   s.Classes, exceptions: s.Exceptions, members: s.Members,
			})
		}
		documents = append(documents, d)
	}
}

func isPlain(node *yaml.Node) bool {
	if node.Kind == yaml.AliasNode || node.Kind == yaml.MappingNode && len(node.Content) > 2*stubKeyLimit {
		return false
	}
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !isPlain(child) })
}

// firstProblem shortens an error that has a line for each misplaced item.
func firstProblem(err error) error {
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(strings.TrimSpace(list.Errors[0]))
	}
	return err
}
