// Package starter writes a first manifest from what it finds in a build.
package starter

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

// largeSize is where a library starts to be worth leaving to the target.
const largeSize = 50 << 20

// Write returns the text of a manifest for the inputs, and the plan that it gives.
func Write(ctx context.Context, m manifest.Manifest) (string, *relocate.Tree, error) {
	tree, err := plan(ctx, &m)
	if err != nil {
		return "", nil, err
	}
	for _, d := range tree.Libraries {
		// Only what a target can get from a package; another large library may be the product itself.
		packaged := rules.For(d.Soname).Versioned || d.Origin != nil && d.Origin.Manager == "dpkg"
		if d.Class == manifest.Vendored && d.Size >= largeSize && packaged {
			m.External = append(m.External, manifest.External{Name: d.Soname, Version: atLeast(d.Version)})
		}
	}
	// What only a declared library needs drops out, and needs no line.
	if len(m.External) > 0 {
		if tree, err = plan(ctx, &m); err != nil {
			return "", nil, err
		}
		m.External = slices.DeleteFunc(m.External, func(e manifest.External) bool {
			return !slices.ContainsFunc(tree.Libraries, func(d relocate.Decision) bool { return d.Soname == e.Name })
		})
	}
	return render(&m, tree), tree, nil
}

func plan(ctx context.Context, m *manifest.Manifest) (*relocate.Tree, error) {
	tree, err := relocate.Plan(ctx, m)
	if err != nil {
		return nil, err
	}
	return tree, tree.Close()
}

// atLeast allows the minor release that was found, and later ones.
func atLeast(version string) manifest.Constraint {
	constraint, _ := manifest.ParseConstraint(regexp.MustCompile(`^(\d+\.\d+).*|.*`).ReplaceAllString(version, ">=$1"))
	return constraint
}

// scalar quotes a value unless YAML is sure to read it as it stands.
func scalar(value string) string {
	value = strings.ReplaceAll(value, "${", "$${")
	if regexp.MustCompile(`^[\w./][\w./+-]*( >=[\d.]+)?$`).MatchString(value) && !strings.EqualFold(value, "null") {
		return value
	}
	return strconv.Quote(value)
}

func renderPaths(m *manifest.Manifest) string {
	var out strings.Builder
	list := func(key string, values []string) {
		if len(values) > 0 {
			fmt.Fprintf(&out, "%s:\n", key)
		}
		for _, value := range values {
			fmt.Fprintf(&out, "  - %s\n", scalar(value))
		}
	}
	list("inputs", m.Inputs)
	list("exclude", m.Exclude)
	list("library_path", m.LibraryPath)
	if m.Sysroot != "" {
		fmt.Fprintf(&out, "sysroot: %s\n", scalar(m.Sysroot))
	}
	return out.String()
}

func render(m *manifest.Manifest, tree *relocate.Tree) string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(text.Printable(fmt.Sprintf(format, args...)) + "\n") }
	line("# `bundle plan` shows what this gives, and `bundle pack` writes it.")
	line("schema: %d", manifest.Schema)
	line("name: %s", scalar(tree.Manifest.Name))
	line("version: %s  # or ${VERSION}, from the environment", scalar(tree.Manifest.Version))
	out.WriteString(renderPaths(m))
	line("formats: [tar.gz]  # also tar.zst, zip, deb, rpm and dir")

	declared, hints := describeLibraries(m, tree)
	if len(declared)+len(hints) > 0 {
		line("")
		line("# Libraries that the target has to supply. Any other is shipped.")
		line("external:")
	}
	for _, entry := range declared {
		line("  - %s", entry)
	}
	for _, entry := range hints {
		line("  # - %s", entry)
	}
	line("")
	if len(tree.Report.Meets) > 0 {
		line("# The oldest system that it has to load on.")
		line(`# targets: ["%s"]`, tree.Report.Meets[0])
		line("")
	}
	line("# For deb and rpm.")
	line("# prefix: /opt/%s", tree.Manifest.Name)
	line("# maintainer: NAME <ADDRESS>")
	line("# description: what it does")
	line("# license: MIT")
	return out.String()
}

// describeLibraries returns the entries of external, and others worth a thought.
func describeLibraries(m *manifest.Manifest, tree *relocate.Tree) (declared, hints []string) {
	for _, d := range tree.Libraries {
		i := slices.IndexFunc(m.External, func(e manifest.External) bool { return e.Name == d.Soname })
		entry := scalar(strings.TrimSpace(d.Soname + " " + atLeast(d.Version).String()))
		switch {
		case i >= 0:
			declared = append(declared, fmt.Sprintf("%s  # %s; the build has %s", entry, text.Size(d.Size), cmp.Or(d.Version, "no version")))
		case rules.For(d.Soname).Kind == rules.Driver && d.Optional:
			declared = append(declared, fmt.Sprintf("{name: %s, optional: true}  # a driver that only plugins need", scalar(d.Soname)))
		case rules.For(d.Soname).Kind == rules.Driver:
			declared = append(declared, scalar(d.Soname)+"  # a driver, which is never shipped")
		case d.Class == manifest.Vendored && rules.For(d.Soname).Site:
			hints = append(hints, scalar(d.Soname)+"  # "+rules.For(d.Soname).Reason)
		case d.Class == manifest.Vendored && d.Size >= largeSize:
			hints = append(hints, fmt.Sprintf("%s  # %s, if the target has it", entry, text.Size(d.Size)))
		}
	}
	for _, f := range tree.Report.Findings {
		if f.Code == code.MissingLibrary {
			hints = append(hints, scalar(path.Base(f.Library))+"  # not found here; declare it, or add its directory to library_path")
		}
	}
	return declared, hints
}
