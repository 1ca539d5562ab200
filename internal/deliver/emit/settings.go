package emit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/relation"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/manifest"
)

const (
	maxSmallFileSize = 16 << 20 // of a script, a key or a checksums file
	// nfpm drops a description's lines from the first that is longer than this.
	maxDescriptionSize = 60 << 10
	// The size field of an rpm's cpio archive has 32 bits.
	maxRPMFileSize = 4<<30 - 1
)

// settings are the manifest's and the environment's wishes, read and checked.
type settings struct {
	time      time.Time
	packaging map[manifest.Format]*packaging
}

// packaging is the settings of one package format.
type packaging struct {
	compression compression
	relations   map[field][]string
	scripts     map[phase]string
	signer      *signer // or nil
}

// A field is a kind of relation, under its name in the manifest.
type field string

const (
	depends    field = "depends"
	predepends field = "predepends"
	recommends field = "recommends"
	suggests   field = "suggests"
	conflicts  field = "conflicts"
	breaks     field = "breaks"
	replaces   field = "replaces"
	provides   field = "provides"
)

// A phase is when a script runs, under the script's name in a deb.
type phase string

const (
	preInstall  phase = "preinst"
	postInstall phase = "postinst"
	preRemove   phase = "prerm"
	postRemove  phase = "postrm"
)

var phases = []phase{preInstall, postInstall, preRemove, postRemove}

func loadSettings(m *manifest.Manifest) (*settings, error) {
	s := &settings{packaging: map[manifest.Format]*packaging{}}
	var err error
	if s.time, err = Time(); err != nil {
		return nil, err
	}
	if _, err := parseCompression(cmp.Or(m.Compression, string(gzipMethod))); err != nil {
		return nil, err
	}
	for _, format := range distinctFormats(m) {
		if format.IsPackage() {
			if s.packaging[format], err = loadPackaging(m, format, s.time); err != nil {
				return nil, err
			}
		}
	}
	return s, m.Validate()
}

func loadPackaging(m *manifest.Manifest, format manifest.Format, date time.Time) (p *packaging, err error) {
	if len(m.Description) > maxDescriptionSize {
		return nil, fmt.Errorf("the description is longer than the limit of %d KiB", maxDescriptionSize>>10)
	}
	method, signature := gzipMethod, m.Deb.Signature
	if format == manifest.RPM {
		method, signature = zstdMethod, m.RPM.Signature
	}
	p = &packaging{scripts: map[phase]string{}}
	if p.compression, err = parseCompression(cmp.Or(m.Compression, string(method))); err != nil {
		return nil, err
	}
	if p.relations, err = renderRelations(m, format); err != nil {
		return nil, err
	}
	scripts := m.For(format).Scripts
	for i, name := range []string{scripts.PreInstall, scripts.PostInstall, scripts.PreRemove, scripts.PostRemove} {
		if name == "" {
			continue
		}
		if p.scripts[phases[i]], err = readScript(m.Path(name)); err != nil {
			return nil, fmt.Errorf("script %s: %w", m.Path(name), err)
		}
	}
	p.signer, err = loadSigner(m, signature, format, date)
	return p, err
}

func renderRelations(m *manifest.Manifest, format manifest.Format) (map[field][]string, error) {
	p := m.For(format)
	lists := map[field][]string{
		depends: p.Depends, recommends: p.Recommends, suggests: p.Suggests,
		conflicts: p.Conflicts, replaces: p.Replaces, provides: p.Provides,
	}
	if format == manifest.Deb {
		lists[predepends], lists[breaks] = m.Deb.Predepends, m.Deb.Breaks
	}
	rendered := map[field][]string{}
	for _, f := range []field{depends, predepends, recommends, suggests, conflicts, breaks, replaces, provides} {
		for _, written := range lists[f] {
			r, err := relation.Render(written, format)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f, err)
			}
			// In these fields a deb's comma would turn "both" into "either".
			singleOnly := f == provides || f == replaces || format == manifest.Deb && (f == conflicts || f == breaks)
			switch {
			case singleOnly && (isRich(r) || format == manifest.Deb && strings.ContainsAny(r, "|,")):
				return nil, fmt.Errorf("%s: in %s, %q must name a single package; give each its own entry", f, format, written)
			case f == provides && format == manifest.Deb && strings.ContainsAny(r, "<>"):
				return nil, fmt.Errorf("%s: in deb, %q can have only an exact version, as in \"foo = 1.2\"", f, written)
			}
			rendered[f] = append(rendered[f], r)
		}
	}
	return rendered, nil
}

// isRich reports whether a relation is one of rpm's boolean expressions.
func isRich(relation string) bool { return strings.HasPrefix(relation, "(") }

// relations returns a field's computed relations with the manifest's.
func (e *emitter) relations(format manifest.Format, f field) []string {
	p := e.Packages[format]
	computed := map[field][]string{depends: p.Depends, recommends: p.Recommends, suggests: p.Suggests, provides: p.Provides}
	all := slices.Concat(computed[f], e.packaging[format].relations[f])
	if format == manifest.Deb && slices.Contains([]field{depends, predepends, recommends, suggests}, f) {
		return relation.MergeDeb(all)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// readScript undoes what Windows editors do, and makes sure of a #! line.
func readScript(name string) (string, error) {
	data, err := readSmallFile(name)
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
	if command := interpreter(script); !strings.HasPrefix(command[0], "/") || strings.Contains(strings.Join(command, ""), "\r") {
		return "", errors.New("its #! line must give the absolute path of an interpreter, and end with a line feed")
	}
	return script, nil
}

// interpreter splits a script's #! line as the kernel does: into a program and
// at most one argument.
func interpreter(script string) []string {
	line, _, _ := strings.Cut(script[len("#!"):], "\n")
	line = strings.Trim(line, " \t")
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimLeft(line[end:], " \t")}
	}
	return []string{line}
}

func readSmallFile(name string) ([]byte, error) {
	real, err := vfs.RealPath(name)
	if err != nil {
		return nil, err
	}
	data, err := vfs.NewRoot(vfs.Host).ReadFile(real, maxSmallFileSize)
	return data, vfs.Cause(err)
}

// description returns the manifest's, with plain line ends, or else a stand-in.
func description(m *manifest.Manifest) string {
	return cmp.Or(strings.TrimSpace(strings.ReplaceAll(m.Description, "\r\n", "\n")), fmt.Sprintf("files of %s\nNo description was given.", m.Name))
}

// checkPackage refuses a payload that the format cannot hold.
func (e *emitter) checkPackage(format manifest.Format) error {
	if e.OS != "linux" || arch.Named(e.Arch) == nil {
		return fmt.Errorf("%s packages are for Linux, and this build is for %s/%s; use tar.gz, tar.zst, zip or dir", format, e.OS, e.Arch)
	}
	for name, node := range e.Packages[format].Root.All() {
		var problem string
		switch {
		case format == manifest.RPM && node.Size() > maxRPMFileSize:
			problem = "is " + text.Size(node.Size()) + ", and a file in an rpm must be under 4 GiB; use another format"
		case format == manifest.Deb && strings.Contains(name, "\n"):
			problem = "has a line break in its name, which dpkg refuses; rename or exclude it"
		case format == manifest.Deb && node.Config != vfs.NotConfig && strings.TrimRight(name, " \t\r\v\f") != name:
			problem = "is a configuration file whose name ends in white space, which dpkg drops; rename it"
		default:
			continue
		}
		return fmt.Errorf("/%s %s", text.Printable(name), problem)
	}
	return nil
}
