package origin

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/stanza"
)

const dpkgDir = "var/lib/dpkg"

type dpkgStatus struct {
	packages   []*Package
	diversions map[string]diversion
}

// diversion moves a file aside, in every package but one.
type diversion struct{ to, except string }

func (d *Database) readDpkgStatus() *dpkgStatus {
	status := &dpkgStatus{diversions: d.readDiversions()}
	for fields := range stanza.All(d.read(d.system(dpkgDir, "status"))) {
		if pkg := parseStanza(fields); pkg != nil {
			pkg.license = func() License { return d.debLicense(pkg.Name) }
			status.packages = append(status.packages, pkg)
		}
	}
	return status
}

func (d *Database) readDiversions() map[string]diversion {
	diversions := map[string]diversion{}
	for lines := range slices.Chunk(strings.Split(string(d.read(d.system(dpkgDir, "diversions"))), "\n"), 3) {
		if len(lines) == 3 {
			diversions[lines[0]] = diversion{lines[1], lines[2]}
		}
	}
	return diversions
}

// parseStanza returns nil for a package without files on the disk.
func parseStanza(fields stanza.Stanza) *Package {
	pkg := &Package{Manager: Dpkg, Name: fields.Field("Package"), Version: fields.Field("Version"), Arch: fields.Field("Architecture")}
	pkg.Upstream, pkg.controlName = debUpstream(pkg.Version), pkg.Name
	pkg.links = parseDebLinks(fields)
	if fields.Field("Multi-Arch") == "same" {
		pkg.controlName += ":" + pkg.Arch
	}
	status := fields.Field("Status")
	if status == "" || strings.HasSuffix(status, "not-installed") || !isFileName(pkg.Name) || !isFileName(pkg.controlName) {
		return nil
	}
	return pkg
}

func isFileName(name string) bool {
	return name != "" && name[0] != '.' && !strings.Contains(name, "/")
}

func (d *Database) controlFile(pkg *Package, kind string) string {
	return d.system(dpkgDir, "info", pkg.controlName+"."+kind)
}

func (d *Database) searchDpkg(s *search) {
	if s.done() {
		return
	}
	status := d.dpkg()
	for from, diversion := range status.diversions {
		if s.baseNames[path.Base(diversion.to)] {
			s.baseNames[path.Base(from)] = true
		}
	}
	for _, pkg := range likeliestFirst(status.packages, s.baseNames) {
		for line := range bytes.SplitSeq(d.read(d.controlFile(pkg, "list")), []byte("\n")) {
			if !s.baseNames[string(line[bytes.LastIndexByte(line, '/')+1:])] {
				continue
			}
			name := string(line)
			if diversion, ok := status.diversions[name]; ok && diversion.except != pkg.Name {
				name = diversion.to
			}
			s.claim(d.system(name), pkg)
		}
		if s.done() {
			return
		}
	}
}

// likeliestFirst orders packages so that a search for libraries ends early:
// those named after a wanted file, other library packages, then the rest.
func likeliestFirst(packages []*Package, baseNames map[string]bool) []*Package {
	stems := map[string]bool{}
	for name := range baseNames {
		stems[stem(name)] = true
	}
	var ranks [4][]*Package
	for _, pkg := range packages {
		rank := 3
		switch {
		case strings.HasSuffix(pkg.Name, "-dev") || strings.HasSuffix(pkg.Name, "-perl"):
		case stems[stem(pkg.Name)]:
			rank = 0
		case pkg.controlName != pkg.Name:
			rank = 1
		case strings.HasPrefix(pkg.Name, "lib"):
			rank = 2
		}
		ranks[rank] = append(ranks[rank], pkg)
	}
	return slices.Concat(ranks[:]...)
}

// stem is the first word of a library's or package's name: "ssl" for both
// libssl.so.3 and libssl3.
func stem(name string) string {
	name = strings.TrimPrefix(strings.ToLower(name), "lib")
	rest := strings.TrimLeftFunc(name, func(r rune) bool { return 'a' <= r && r <= 'z' })
	return cmp.Or(name[:len(name)-len(rest)], name)
}
