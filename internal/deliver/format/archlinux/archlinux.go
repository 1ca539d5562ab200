// Package archlinux writes packages for pacman.
package archlinux

import (
	"errors"
	"fmt"
	"io"
	"strings"

	nfpmarch "github.com/goreleaser/nfpm/v2/arch"
	"github.com/klauspost/compress/zstd"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/manifest"
)

// Format is a package for Arch Linux.
type Format struct{}

// Traits names the package of debug files.
func (Format) Traits() format.Traits { return format.Traits{DebugPart: "debug"} }

var architectures = map[string]string{
	"amd64": "x86_64", "arm64": "aarch64", "386": "i686", "arm": "armv7h",
	"ppc64le": "powerpc64le", "riscv64": "riscv64", "loong64": "loong64",
}

var dialect = packaging.Dialect{
	Format: manifest.ArchLinux, Compression: compress.Zstd,
	Syntax: packaging.CompactSyntax{
		Fields:  []relation.Field{relation.Depends, relation.Recommends, relation.Suggests, relation.Conflicts, relation.Replaces, relation.Provides},
		Version: respell, IsVersion: func(version string) bool { return validVersion().MatchString(version) },
	},
}

// A pacman is a package that is being prepared or written.
type pacman struct {
	*packaging.Package
	pkgInfo []string
}

// Check implements format.Checker.
func (Format) Check(m *manifest.Manifest) error {
	if strings.Trim(m.Release, "0123456789") != "" {
		return fmt.Errorf("the release of an archlinux package is a number, not %q", m.Release)
	}
	_, err := dialect.Load(m)
	return err
}

// Prepare implements format.Format.
func (Format) Prepare(job format.Job) (*format.Artifact, error) {
	started, err := dialect.New(job)
	if err != nil {
		return nil, err
	}
	p := &pacman{Package: started}
	if architectures[job.Arch] == "" {
		return nil, fmt.Errorf("there is no Arch Linux for %s; use another format", job.Arch)
	}
	if err := errors.Join(p.checkPaths(), p.checkOwners()); err != nil {
		return nil, err
	}
	name, version := packaging.Name(strings.ToLower(job.Request.Name), `[^a-z0-9_.+-]`), respell(p.Version)
	p.computeRelations()
	info := p.Info(name, version)
	info.Epoch, info.ArchLinux.Arch, info.ArchLinux.Packager = job.Request.Epoch, architectures[job.Arch], info.Maintainer
	if p.pkgInfo, err = p.PkgInfo(nfpmarch.Default, info, decodeZstd); err != nil {
		return nil, err
	}
	for name, node := range p.Root.All() {
		if node.Config != vfs.NotConfig {
			p.pkgInfo = append(p.pkgInfo, "backup = "+name)
		}
	}
	version += "-" + p.Release
	fileName := fmt.Sprintf("%s-%s-%s.pkg.tar%s", name, version, info.ArchLinux.Arch, p.Compression.Method.Suffix())
	if job.Request.Epoch != "" {
		version = job.Request.Epoch + ":" + version
	}
	return &format.Artifact{Name: fileName, Package: name, Version: version, Files: p.Root, Findings: p.Findings, Compression: p.Compression, Write: p.write}, nil
}

func decodeZstd(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// systemLinks are the links of Arch's filesystem package. pacman refuses a
// package that has a directory in the place of one.
var systemLinks = []string{"bin", "sbin", "lib", "lib64", "usr/sbin", "usr/lib64"}

func (p *pacman) checkPaths() error {
	for _, link := range systemLinks {
		if p.Root.Get(link) != nil {
			return fmt.Errorf("/%s is a link on Arch Linux, so pacman refuses a package that holds it; add --prefix /opt/%s, or build for /usr/bin and /usr/lib", link, p.Request.Name)
		}
	}
	return p.RefuseTopLevelDots()
}

// checkOwners reports the owners that are known by name, which pacman does not look up.
func (p *pacman) checkOwners() error {
	isNamed := func(account string) bool { return account != "" && account != "root" }
	for name, node := range p.Root.All() {
		if !isNamed(node.Owner) && !isNamed(node.Group) {
			continue
		}
		if err := p.LoseOwner(p.PlanPath(name), node, "pacman ignores the names of owners", "run chown in a postinstall script"); err != nil {
			return err
		}
		node.Owner, node.Group, node.UID, node.GID = "", "", 0, 0
	}
	return nil
}

var (
	validVersion = text.Pattern(`^(\d+:)?[A-Za-z0-9][\w.+]*(-\d+(\.\d+)?)?$`)
	letterSuffix = text.Pattern(`^([\d.]*\d)([A-Za-z])`)
	tildeNumber  = text.Pattern(`~(\d|$)`)
)

// respell turns a version in the form of relation.PackageVersion into pacman's.
// There, letters that follow a number directly sort before that number, and a
// tilde means nothing. So 1.0~rc1 becomes 1.0rc1, and 1.1.1w becomes 1.1.1.w.
func respell(version string) string {
	version = letterSuffix().ReplaceAllString(version, "$1.$2")
	version = tildeNumber().ReplaceAllString(version, "A$1") // before any word in lower case
	return strings.ReplaceAll(version, "~", "")
}
