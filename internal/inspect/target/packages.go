package target

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/rules"
)

// Installed returns the target's packages of one format, or nil if it has no
// such database.
func (v *View) Installed(format pkgmeta.Format) *pkgmeta.Database {
	if v.Profile != nil {
		return v.Profile.Packages[format]
	}
	database, _ := v.installed.Get(format, func() (*pkgmeta.Database, error) {
		return origin.Open(vfs.NewRoot(v.FS), "").Installed(format), nil
	})
	return database
}

// captureDatabases copies the package databases with their lists of files. The
// directories that hold other paths are left out, as any package may share them.
func (c *capture) captureDatabases() {
	c.Packages = map[pkgmeta.Format]*pkgmeta.Database{}
	for _, format := range []pkgmeta.Format{pkgmeta.Deb, pkgmeta.RPM} {
		database := origin.Open(c.system.Root, "").Installed(format)
		if database == nil {
			continue
		}
		for _, pkg := range database.Packages {
			paths := slices.Collect(pkg.Paths())
			isParent := map[string]bool{"/.": true}
			for _, name := range paths {
				isParent[path.Dir(name)] = true
			}
			paths = slices.DeleteFunc(paths, func(name string) bool {
				return isParent[name] || c.PlatformOnly && strings.HasPrefix(name, "/usr/share/")
			})
			pkg.Files, pkg.ReadFiles = strings.Join(paths, "\n"), nil
		}
		c.Packages[format] = database
		// Where these are links, a file in one is a file in /usr.
		c.addDir("/bin")
		c.addDir("/sbin")
	}
}

// setPackages gives a built-in target the packages that every installation has:
// those that were captured with its own tables, or else those of its platform.
func (b *Builtin) setPackages(p *Profile, a *arch.Arch) {
	database := p.Packages[b.Manager]
	p.Packages = nil
	if b.Manager == "" {
		return
	}
	if b.Basis() != SymbolTables {
		database = b.platformPackages(p, a)
	}
	database.Generic, database.LdconfigDirs = true, b.LdconfigDirs
	p.Packages = map[pkgmeta.Format]*pkgmeta.Database{b.Manager: database}
}

func (b *Builtin) platformPackages(p *Profile, a *arch.Arch) *pkgmeta.Database {
	database := &pkgmeta.Database{Arches: []string{a.Deb}}
	if b.Manager == pkgmeta.RPM {
		database.Arches = []string{a.RPM}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Packages)) {
		pkg := pkgmeta.Package{Name: name, Version: b.Packages[name], Arch: database.Arches[0]}
		database.Packages = append(database.Packages, &pkgmeta.Installed{Package: pkg})
	}
	if b.Manager == pkgmeta.RPM {
		base := pkgmeta.Package{Name: "the base system", Provides: []string{"rtld(GNU_HASH)", "/bin/sh", "/sbin/ldconfig"}}
		for _, name := range slices.Sorted(maps.Keys(p.Libraries)) {
			base.Provides = append(base.Provides, capabilities(p.Libraries[name])...)
		}
		database.Packages = append(database.Packages, &pkgmeta.Installed{Package: base})
	}
	return database
}

// capabilities spells what a 64-bit library provides, as rpm does.
func capabilities(l *Library) []string {
	provided := []string{l.Soname + "()(64bit)"}
	for _, node := range l.Defines {
		if node != rules.GlibcPrivate {
			provided = append(provided, l.Soname+"("+node+")(64bit)")
		}
	}
	return provided
}
