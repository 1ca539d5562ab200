// Package apk writes packages for Alpine Linux, in the format that apk 2 and 3 install.
package apk

import (
	"fmt"
	"io"
	"slices"
	"strings"

	nfpmapk "github.com/goreleaser/nfpm/v2/apk"
	"github.com/klauspost/compress/gzip"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Format is an apk.
type Format struct{}

// Traits names the package of debug files.
func (Format) Traits() format.Traits { return format.Traits{DebugPart: "dbg"} }

var architectures = map[string]string{
	"amd64": "x86_64", "arm64": "aarch64", "386": "x86", "arm": "armv7",
	"ppc64le": "ppc64le", "s390x": "s390x", "riscv64": "riscv64", "loong64": "loongarch64",
}

var dialect = packaging.Dialect{
	Format: manifest.APK, Compression: compress.Gzip,
	Syntax: packaging.CompactSyntax{
		Fields:  []relation.Field{relation.Depends, relation.Conflicts, relation.Replaces, relation.Provides},
		Version: respell, IsVersion: isVersion,
	},
}

// An apk is a package that is being prepared or written.
type apk struct {
	*packaging.Package
	pkgInfo []string // but for the payload's digest
}

// Check implements format.Checker.
func (Format) Check(m *manifest.Manifest) error {
	settings, err := dialect.Load(m)
	switch {
	case err != nil:
		return err
	case settings.Compression.Method != compress.Gzip:
		return fmt.Errorf("an apk is always compressed with gzip, not %s; pack it on its own", settings.Compression.Method)
	case m.Epoch != "":
		return fmt.Errorf("an apk cannot have the epoch %s, or any; pack it without one", m.Epoch)
	case strings.Trim(m.Release, "0123456789") != "":
		return fmt.Errorf("the release of an apk is a number, not %q", m.Release)
	}
	return nil
}

// Prepare implements format.Format.
func (Format) Prepare(job format.Job) (*format.Artifact, error) {
	p, err := dialect.New(job)
	if err != nil {
		return nil, err
	}
	a := &apk{Package: p}
	if err := a.checkContents(); err != nil {
		return nil, err
	}
	name, version := packaging.Name(job.Request.Name, `[^A-Za-z0-9_.+-]`), respell(p.Version)
	a.computeRelations()
	info := a.Info(name, version)
	info.APK.Arch = architectures[job.Arch]
	for _, conflict := range info.Conflicts {
		info.Depends = append(info.Depends, "!"+conflict)
	}
	gunzip := func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	if a.pkgInfo, err = a.PkgInfo(nfpmapk.Default, info, gunzip); err != nil {
		return nil, err
	}
	a.pkgInfo = append(a.pkgInfo, fmt.Sprint("builddate = ", job.Time.Unix()))
	version += "-r" + a.Release
	return &format.Artifact{
		Name: fmt.Sprintf("%s_%s_%s.apk", name, version, info.APK.Arch), Package: name, Version: version,
		Files: a.Root, Findings: a.Findings, Compression: a.Compression, Write: a.write,
	}, nil
}

func (a *apk) checkContents() error {
	if slices.ContainsFunc(a.Libraries, func(d plan.Decision) bool { return d.Class == manifest.Platform && d.Soname == "libc.so.6" }) {
		return fmt.Errorf("%s is built against glibc, and Alpine has musl; add --portable, so that the apk carries its own glibc, or build against musl", a.Request.Name)
	}
	var unprotected []string
	for name, node := range a.Root.All() {
		if node.Config != vfs.NotConfig && !strings.HasPrefix(name, "etc/") {
			unprotected = append(unprotected, "/"+name)
		}
	}
	if len(unprotected) > 0 {
		// apk keeps the edits of files below /etc, and of those that this directory lists.
		list := "+" + strings.Join(trimSlashes(unprotected), "\n+") + "\n"
		if i := slices.IndexFunc(unprotected, func(name string) bool { return strings.ContainsAny(name, `*?[\`) }); i >= 0 {
			return fmt.Errorf("%s is a configuration file outside /etc whose name apk would read as a pattern; rename it", text.Printable(unprotected[i]))
		}
		if err := a.Root.Put("etc/apk/protected_paths.d/"+a.Request.Name+".list", &vfs.Node{Mode: 0o644, Content: vfs.Bytes([]byte(list))}); err != nil {
			return err
		}
	}
	return a.RefuseTopLevelDots()
}

func trimSlashes(paths []string) (names []string) {
	for _, path := range paths {
		names = append(names, vfs.Name(path))
	}
	return names
}

// computeRelations names libraries by their sonames, as abuild does.
func (a *apk) computeRelations() {
	a.Require(func(library plan.Decision) []string {
		switch {
		case library.APK != "":
			return a.Constrain(library.APK, library, true)
		case rules.For(library.Soname).Kind == rules.Libc:
			return []string{"musl"}
		}
		return a.Constrain("so:"+library.Soname, library, false)
	})
	for _, library := range a.Public {
		_, version, _ := strings.Cut(library.Soname, ".so.")
		if !isVersion(version) {
			version = "0"
		}
		a.Relations[relation.Provides] = append(a.Relations[relation.Provides], "so:"+library.Soname+"="+version)
	}
	if optional := slices.Concat(a.Relations[relation.Recommends], a.Relations[relation.Suggests]); len(optional) > 0 {
		a.Findings = append(a.Findings, verify.Finding{
			Code: code.LooseDependency, Severity: verify.Note,
			Message: "an apk has no optional dependencies, so it does not name " + text.Some(optional, 5),
			Fix:     "tell its users, or move the plugins that need them into a package of their own with --split",
		})
	}
}
