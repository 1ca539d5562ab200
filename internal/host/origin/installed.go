package origin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/rpmheader"
	"github.com/bundle/bundle/internal/base/stanza"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

// Installed returns the packages of one format with their relations, or nil if
// the system has none. Nothing of it is kept, as few commands need that much.
func (d *Database) Installed(format pkgmeta.Format) *pkgmeta.Database {
	var database *pkgmeta.Database
	switch format {
	case pkgmeta.Deb:
		database = d.installedDebs()
	case pkgmeta.RPM:
		database = d.installedRPMs()
	}
	if database == nil || len(database.Packages) == 0 {
		return nil
	}
	return database
}

func (d *Database) installedDebs() *pkgmeta.Database {
	database := &pkgmeta.Database{Diverted: map[string]string{}}
	for fields := range stanza.All(d.read(d.system(dpkgDir, "status"))) {
		pkg, status := parseStanza(fields), fields.Field("Status")
		if pkg == nil || strings.HasSuffix(status, "config-files") {
			continue
		}
		database.Packages = append(database.Packages, &pkgmeta.Installed{
			Package:      pkgmeta.FromControl(fields),
			Essential:    fields.Field("Essential") == "yes",
			Unconfigured: !strings.HasSuffix(status, " installed") && !strings.Contains(status, " triggers-"),
			ReadFiles:    func() string { return string(d.read(d.controlFile(pkg, "list"))) },
		})
	}
	for name, diversion := range d.readDiversions() {
		database.Diverted[name] = diversion.except
	}
	if own := cmp.Or(database.Named("dpkg"), database.Named("libc6")); own != nil {
		database.Arches = []string{own.Arch}
	}
	for name := range strings.FieldsSeq(string(d.read(d.system(dpkgDir, "arch")))) {
		if !slices.Contains(database.Arches, name) {
			database.Arches = append(database.Arches, name)
		}
	}
	return database
}

func (d *Database) installedRPMs() *pkgmeta.Database {
	database := new(pkgmeta.Database)
	for blob := range d.rpmHeaders() {
		h := rpmheader.Parse(blob)
		pkg := &pkgmeta.Installed{Package: pkgmeta.FromRPM(h)}
		var files strings.Builder
		dirs, bases := h.Paths()
		flags := h.Integers(rpmheader.FileFlags)
		for i, base := range bases {
			if rpmheader.At(flags, i)&flagGhost == 0 {
				files.WriteString(dirs[i] + base + "\n")
			}
		}
		if h.Err != nil || pkg.Name == "" {
			continue
		}
		pkg.Files = files.String()
		database.Packages = append(database.Packages, pkg)
		triggers := slices.Concat(h.Strings(rpmheader.TransFileTriggerScripts), h.Strings(rpmheader.TransFileTriggerProg))
		if slices.ContainsFunc(triggers, pkgmeta.CallsLdconfig) {
			database.LdconfigDirs = append(database.LdconfigDirs, h.Strings(rpmheader.TransFileTriggerName)...)
		}
	}
	if own := cmp.Or(database.Named("rpm"), database.Named("glibc-common"), database.Named("glibc")); own != nil {
		database.Arches = []string{own.Arch}
	}
	return database
}
