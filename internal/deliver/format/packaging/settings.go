// Package packaging holds what the formats of package managers have in common:
// relations, scripts, a description and a signature.
package packaging

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/sign"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/manifest"
)

// nfpm drops a line of a description that is much longer than this.
const maxDescriptionSize = 60 << 10

// Dialect is how one format reads a manifest.
type Dialect struct {
	Format      manifest.Format
	Syntax      relation.Syntax
	Compression compress.Method // the default
	Signature   manifest.Signature
	// Relations are the manifest's lists that only this format has.
	Relations map[relation.Field][]string
}

// Settings is what a manifest asks of one format, read and checked.
type Settings struct {
	Compression compress.Setting
	// Relations are in the format's syntax.
	Relations map[relation.Field][]string
	Scripts   map[Phase]string
	Signer    *sign.Signer // or nil
}

// Phase is when a script runs, under the script's name in a deb.
type Phase string

// The phases.
const (
	PreInstall  Phase = "preinst"
	PostInstall Phase = "postinst"
	PreRemove   Phase = "prerm"
	PostRemove  Phase = "postrm"
)

// Phases lists the phases in the order of a package's life.
var Phases = []Phase{PreInstall, PostInstall, PreRemove, PostRemove}

// Load reads the settings, and the files that they name.
func (d Dialect) Load(m *manifest.Manifest) (s Settings, err error) {
	if len(m.Description) > maxDescriptionSize {
		return s, fmt.Errorf("the description is longer than the limit of %d KiB", maxDescriptionSize>>10)
	}
	if s.Compression, err = compress.Parse(m.Compression, d.Compression); err != nil {
		return s, err
	}
	p := m.For(d.Format)
	s.Relations, err = d.renderRelations(p)
	errs := []error{err}
	s.Scripts = map[Phase]string{}
	for i, name := range []string{p.Scripts.PreInstall, p.Scripts.PostInstall, p.Scripts.PreRemove, p.Scripts.PostRemove} {
		if name == "" {
			continue
		}
		if s.Scripts[Phases[i]], err = readScript(m.Path(name)); err != nil {
			errs = append(errs, fmt.Errorf("the %s's script %s: %w", d.Format, m.Path(name), err))
		}
	}
	s.Signer, err = sign.Load(m, d.Signature, d.Format)
	return s, errors.Join(append(errs, err)...)
}

func (d Dialect) renderRelations(p manifest.Packaging) (map[relation.Field][]string, error) {
	written := map[relation.Field][]string{
		relation.Depends: p.Depends, relation.Recommends: p.Recommends, relation.Suggests: p.Suggests,
		relation.Conflicts: p.Conflicts, relation.Replaces: p.Replaces, relation.Provides: p.Provides,
	}
	maps.Copy(written, d.Relations)
	var errs []error
	rendered := map[relation.Field][]string{}
	for _, field := range slices.Sorted(maps.Keys(written)) {
		for _, entry := range written[field] {
			e, err := relation.Parse(entry)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: relation %q is malformed: %w", field, entry, err))
				continue
			}
			if err := d.Syntax.Check(field, e); err != nil {
				errs = append(errs, fmt.Errorf("%s: relation %q does not suit %s: %w; if it is meant for another format, put it under that one in overrides", field, entry, d.Format, err))
				continue
			}
			rendered[field] = append(rendered[field], d.Syntax.Render(e))
		}
	}
	return rendered, errors.Join(errs...)
}

// readScript undoes what Windows editors do, and makes sure of a #! line.
func readScript(name string) (string, error) {
	data, err := format.ReadSmallFile(name)
	if err != nil {
		return "", err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("it holds a zero byte, so it is UTF-16 or not text; save it as UTF-8")
	}
	script := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	if !strings.HasPrefix(script, "#!") {
		script = "#!/bin/sh\n" + script
	}
	if command := Interpreter(script); !strings.HasPrefix(command[0], "/") || strings.Contains(strings.Join(command, ""), "\r") {
		return "", errors.New("its #! line must give the absolute path of an interpreter, and end with a line feed")
	}
	return script, nil
}

// Interpreter splits a script's #! line as the kernel does: into a program and
// at most one argument.
func Interpreter(script string) []string {
	line, _, _ := strings.Cut(script[len("#!"):], "\n")
	line = strings.Trim(line, " \t")
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimLeft(line[end:], " \t")}
	}
	return []string{line}
}
