package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/manifest"
)

// manifestNames are looked for in the working directory. The first that exists is read.
var manifestNames = []string{"bundle.yaml", "bundle.yml"}

func filesAmong(names []string) []string {
	return lists.Filter(names, func(name string) bool {
		_, err := os.Lstat(name)
		return err == nil
	})
}

// manifestFlags are the flags that override a manifest's fields.
type manifestFlags struct {
	set  *pflag.FlagSet
	file string
	// edits holds, by flag, how its value goes into the manifest.
	edits []flagEdit
}

type flagEdit struct {
	name  string
	apply func(*manifest.Manifest) error
}

type field[T any] func(*manifest.Manifest) *T

func (f *manifestFlags) edit(name string, apply func(*manifest.Manifest) error) {
	f.edits = append(f.edits, flagEdit{name, apply})
}

func (f *manifestFlags) text(name, short, usage string, to field[string], convert func(*manifest.Manifest, string) string) {
	value := f.set.StringP(name, short, "", usage)
	f.edit(name, func(m *manifest.Manifest) error { *to(m) = convert(m, *value); return nil })
}

func (f *manifestFlags) toggle(name, usage string, to field[bool]) {
	value := f.set.Bool(name, false, usage)
	f.edit(name, func(m *manifest.Manifest) error { *to(m) = *value; return nil })
}

// list adds a repeatable flag, whose values go before the manifest's own.
func (f *manifestFlags) list(name, usage string, to field[manifest.List], convert func(*manifest.Manifest, string) string) {
	values := f.set.StringArray(name, nil, usage)
	f.edit(name, func(m *manifest.Manifest) error {
		for _, value := range slices.Backward(*values) {
			*to(m) = slices.Insert(*to(m), 0, convert(m, value))
		}
		return nil
	})
}

func verbatim(_ *manifest.Manifest, value string) string { return value }

// withHome expands the tilde that a shell leaves in --output=~/dist.
func withHome(_ *manifest.Manifest, name string) string {
	if expanded, err := vfs.ExpandHome(name); err == nil {
		return expanded
	}
	return name
}

// fromHere keeps a path of the command line relative to the working directory,
// though the manifest's paths are relative to the manifest.
func fromHere(m *manifest.Manifest, name string) string {
	name = withHome(m, name)
	if workDir, err := os.Getwd(); err == nil && m.Path(name) != name {
		return workDir + string(filepath.Separator) + name
	}
	return name
}

// commandFromHere is fromHere for the program of a command, if that is a path.
func commandFromHere(m *manifest.Manifest, command string) string {
	words, err := text.SplitWords(command)
	if err != nil || !strings.Contains(words[0], "/") {
		return command
	}
	words[0] = fromHere(m, words[0])
	return text.JoinWords(words)
}

// pathOrName is fromHere for a value that need not be a path.
func pathOrName(m *manifest.Manifest, value string) string {
	value = withHome(m, value)
	if found, _ := filepath.Glob(value); len(found) == 0 || value == target.HostName {
		return value
	}
	return fromHere(m, value)
}

// addTreeFlags adds the flags that decide what the tree holds.
func addTreeFlags(cmd *cobra.Command) *manifestFlags {
	type M = manifest.Manifest
	f := &manifestFlags{set: cmd.Flags()}
	f.set.SortFlags = false
	f.set.StringVarP(&f.file, "file", "f", "", "read the manifest `FILE` (default bundle.yaml or bundle.yml, if there is one)")
	f.text("name", "", "call the bundle `NAME` (default: the project's name, or the first input's)", func(m *M) *string { return &m.Name }, verbatim)
	f.text("version", "", "give the bundle this `VERSION` (default: the project's, or 0.0.0)", func(m *M) *string { return &m.Version }, verbatim)
	f.text("layout", "", "take a directory by this `RULE`: keep every file in place, or collect its binaries (default: guess)", func(m *M) *string { return (*string)(&m.Layout) }, verbatim)
	f.list("exclude", "leave out files that match `GLOB`", func(m *M) *manifest.List { return &m.Exclude }, verbatim)
	f.toggle("private-libs", "move an installed tree's libraries to lib/NAME", func(m *M) *bool { return &m.PrivateLibs })
	f.toggle("force-rpath", "write RPATH, not RUNPATH, so that LD_LIBRARY_PATH cannot replace shipped libraries", func(m *M) *bool { return &m.ForceRPath })
	f.toggle("from-install", "run the build system's install step, and take what that installs", func(m *M) *bool { return &m.FromInstall })
	f.toggle("strip", "strip your own programs and libraries", func(m *M) *bool { return &m.Strip })
	f.toggle("split-debug", "strip them, and keep their debug information apart", func(m *M) *bool { return &m.SplitDebug })
	f.text("sign-with", "", "run `CMD` on each macOS binary and app, from the inside out, to sign it", func(m *M) *string { return &m.SignWith }, commandFromHere)
	f.addSupplyFlags()
	f.toggle("self-contained", "ship every library but libc and drivers", func(m *M) *bool { return &m.SelfContained })
	f.addLaunchFlags()
	f.list("external-path", "on the target, also look for those libraries in `DIR`", func(m *M) *manifest.List { return &m.ExternalPath }, verbatim)
	f.list("library-path", "also look for libraries in `DIR`", func(m *M) *manifest.List { return &m.LibraryPath }, fromHere)
	f.text("sysroot", "", "take libraries from the root `DIR` that the build was made against", func(m *M) *string { return &m.Sysroot }, fromHere)
	f.list("plugin", "ship what the program opens with dlopen: a `GLOB` of files, a directory, or a library's name", func(m *M) *manifest.List { return &m.Plugins }, pathOrName)
	f.text("plugin-host", "", "check plugins in `PROGRAM`, whose symbols they may use", func(m *M) *string { return &m.PluginHost }, pathOrName)
	f.addRecipeFlags()
	f.list("allow-undefined", "accept undefined symbols that match `GLOB`", func(m *M) *manifest.List { return &m.AllowUndefined }, verbatim)
	f.toggle("strict", "fail on warnings too", func(m *M) *bool { return &m.Strict })
	return f
}

// addSupplyFlags adds --vendor and --external. Each replaces what the manifest
// says of the same pattern, under either key.
func (f *manifestFlags) addSupplyFlags() {
	vendor := f.set.StringArray("vendor", nil, "ship the libraries whose soname matches `GLOB`")
	declarations := f.set.StringArray("external", nil, "leave libraries to the target: '`GLOB` [CONSTRAINT]', as in 'libcublas.so.12 >=12.4'")
	f.edit("", func(m *manifest.Manifest) error {
		external, err := parseExternals(*declarations)
		overridden := func(pattern string) bool {
			return slices.Contains(*vendor, pattern) || slices.ContainsFunc(external, func(e manifest.External) bool { return e.Name == pattern })
		}
		for i, e := range external {
			if k := slices.IndexFunc(m.External, func(old manifest.External) bool { return old.Name == e.Name }); k >= 0 {
				external[i] = m.External[k]
				external[i].Version = e.Version
			}
		}
		m.Vendor = append(slices.DeleteFunc(m.Vendor, overridden), *vendor...)
		m.External = append(slices.DeleteFunc(m.External, func(e manifest.External) bool { return overridden(e.Name) }), external...)
		return err
	})
}

func parseExternals(declarations []string) (externals []manifest.External, _ error) {
	for _, declaration := range declarations {
		external, err := manifest.ParseExternal(declaration)
		if err != nil {
			return nil, err
		}
		externals = append(externals, external)
	}
	return externals, nil
}

// addArtifactFlags adds the flags that decide what is made of the tree.
func (f *manifestFlags) addArtifactFlags() {
	type M = manifest.Manifest
	targets := f.set.StringArray("target", nil, "check that it loads on `TARGET`: a name such as debian:13, a root directory, an image or a profile")
	f.edit("target", func(m *M) error {
		m.Targets = nil
		for _, name := range *targets {
			m.Targets = append(m.Targets, pathOrName(m, name))
		}
		return nil
	})
	f.addHardwareFlags()
	f.addTestFlags()
	formats := f.set.StringSlice("format", nil, "write this `LIST` of tar.gz (default), tar.zst, zip, deb, rpm, apk, archlinux, oci and dir")
	f.edit("format", func(m *M) error {
		m.Formats = nil
		for _, name := range *formats {
			m.Formats = append(m.Formats, manifest.Format(strings.TrimSpace(name)))
		}
		return nil
	})
	f.text("output", "o", "write the artifacts to `DIR` (default dist)", func(m *M) *string { return &m.Output }, fromHere)
	f.text("prefix", "", "make packages and images install into `DIR` (default /usr)", func(m *M) *string { return &m.Prefix }, withHome)
	f.text("compression", "", "compress packages with `NAME`[:LEVEL]: gzip, zstd, xz or none", func(m *M) *string { return &m.Compression }, verbatim)
	parts := f.set.StringArray("split", nil, "split a `PART` off into its own package: dev, or 'NAME=GLOB'")
	f.edit("split", func(m *M) error {
		for _, written := range *parts {
			var part manifest.Part
			if err := part.UnmarshalText([]byte(written)); err != nil {
				return fmt.Errorf("--split: %w", err)
			}
			m.Packages = m.Packages.With(part)
		}
		return nil
	})
	f.text("base", "", "build an oci image on the saved `IMAGE` (default: on nothing)", func(m *M) *string { return &m.Image.Base }, fromHere)
	entrypoint := f.set.String("entrypoint", "", "make an oci image start `PROGRAM` (default: the only one)")
	f.edit("entrypoint", func(m *M) error { m.Image.Entrypoint = manifest.List{*entrypoint}; return nil })
	f.toggle("sbom", "also write a CycloneDX bill of materials", func(m *M) *bool { return &m.SBOM })
}

func (f *manifestFlags) read(warn func(string)) (*manifest.Manifest, error) {
	names := []string{f.file}
	if f.file == "" {
		names = filesAmong(manifestNames)
	}
	if len(names) == 0 {
		return new(manifest.Manifest), nil
	}
	if len(names) > 1 {
		warn(fmt.Sprintf("%s is not read, as there is a %s; remove one, or choose with -f", names[1], names[0]))
	}
	m, err := manifest.Load(names[0])
	if err != nil {
		return nil, err
	}
	for _, warning := range m.Warnings {
		warn(names[0] + ": " + warning)
	}
	return m, nil
}

// load reads the manifest, if there is one, and applies the command line to it.
func (f *manifestFlags) load(inputs []string, warn func(string)) (*manifest.Manifest, error) {
	m, err := f.read(warn)
	if err != nil {
		return nil, err
	}
	if len(inputs) > 0 {
		m.Inputs = nil
	}
	for _, input := range inputs {
		m.Inputs = append(m.Inputs, fromHere(m, input))
	}
	for _, edit := range f.edits {
		if edit.name == "" || f.set.Changed(edit.name) {
			if err := edit.apply(m); err != nil {
				return nil, err
			}
		}
	}
	for _, dir := range environmentLibraryPath() {
		if m.Sysroot == "" {
			m.LibraryPath = append(m.LibraryPath, fromHere(m, dir))
		}
	}
	return m, m.Validate()
}

// environmentLibraryPath returns the directories of LD_LIBRARY_PATH that exist.
// The build runs with that path, so its libraries are there too.
func environmentLibraryPath() []string {
	return slices.DeleteFunc(ldso.SplitLibraryPath(os.Getenv("LD_LIBRARY_PATH")), func(dir string) bool {
		info, err := os.Stat(dir)
		return err != nil || !info.IsDir()
	})
}
