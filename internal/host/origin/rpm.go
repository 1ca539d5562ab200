package origin

import (
	"io"
	"iter"
	"path"

	"github.com/bundle/bundle/internal/base/rpmheader"
)

// rpmPackage keeps the small part of a header that is needed later.
type rpmPackage struct {
	Package
	source, licenseName string
	files               []rpmFile
}

type rpmFile struct {
	dir, base string
	isLicense bool
}

// rpmStores lists the files that may hold the headers, newest kind first.
var rpmStores = []string{
	"usr/lib/sysimage/rpm/rpmdb.sqlite", "var/lib/rpm/rpmdb.sqlite",
	"usr/lib/sysimage/rpm/Packages.db", "var/lib/rpm/Packages.db",
	"usr/lib/sysimage/rpm/Packages", "var/lib/rpm/Packages",
}

func (d *Database) readRPMs() (packages []*rpmPackage) {
	for header := range d.rpmHeaders() {
		if pkg := parseRPMHeader(header); pkg != nil {
			pkg.license = func() License { return d.rpmLicense(pkg) }
			packages = append(packages, pkg)
		}
	}
	return packages
}

// rpmHeaders yields those of the first store that has any.
func (d *Database) rpmHeaders() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, store := range rpmStores {
			if d.readRPMStore(d.system(store), yield) {
				return
			}
		}
	}
}

func (d *Database) readRPMStore(name string, yield func([]byte) bool) (found bool) {
	entry, err := d.root.Resolve(name)
	if err != nil {
		return false
	}
	file, err := d.root.Open(entry)
	if err != nil {
		return false
	}
	defer file.Close()
	store := io.NewSectionReader(file, 0, entry.Info.Size())
	headers := berkeleyValues(store)
	switch path.Ext(name) {
	case ".sqlite":
		headers = sqliteBlobs(store, d.read(entry.Path+"-wal"), "Packages")
	case ".db":
		headers = ndbBlobs(store)
	}
	for header := range headers {
		found = true
		if !yield(header) {
			break
		}
	}
	return found
}

func (d *Database) searchRPM(s *search) {
	if s.done() {
		return
	}
	for _, pkg := range d.rpms() {
		for _, file := range pkg.files {
			if s.baseNames[file.base] {
				s.claim(d.system(file.dir, file.base), &pkg.Package)
			}
		}
	}
}

// rpmLicense falls back on the other packages of the same source, as only one
// of them has to carry the texts.
func (d *Database) rpmLicense(pkg *rpmPackage) License {
	files := d.rpmLicenseFiles(pkg)
	for _, sibling := range d.rpms() {
		if files == nil && pkg.source != "" && sibling.source == pkg.source {
			files = d.rpmLicenseFiles(sibling)
		}
	}
	return License{pkg.licenseName, files}
}

func (d *Database) rpmLicenseFiles(pkg *rpmPackage) []LicenseFile {
	var names []string
	for _, file := range pkg.files {
		if file.isLicense {
			names = append(names, d.system(file.dir, file.base))
		}
	}
	return d.licenseFiles(names)
}

const (
	flagDoc     = 1 << 1
	flagGhost   = 1 << 6
	flagLicense = 1 << 7

	// In these states, the file on the disk is another package's.
	stateReplaced   = 1
	stateWrongColor = 4
)

// parseRPMHeader returns nil for a header that is damaged.
func parseRPMHeader(blob []byte) *rpmPackage {
	h := rpmheader.Parse(blob)
	pkg := &rpmPackage{source: h.Text(rpmheader.SourceRPM), licenseName: h.Text(rpmheader.License)}
	pkg.Package = Package{Manager: RPM, Name: h.Text(rpmheader.Name), Version: h.FullVersion(), Upstream: h.Text(rpmheader.Version), Arch: h.Text(rpmheader.Arch)}
	dirs, bases := h.Paths()
	flags, states := h.Integers(rpmheader.FileFlags), h.Integers(rpmheader.FileStates)
	if h.Err != nil || pkg.Name == "" || len(flags) != len(bases) {
		return nil
	}
	pkg.files = make([]rpmFile, 0, len(bases))
	for i, base := range bases {
		if state := rpmheader.At(states, i); state == stateReplaced || state == stateWrongColor {
			continue
		}
		// Before %license, the texts were listed as %doc.
		isLicense := flags[i]&flagLicense != 0 || flags[i]&flagDoc != 0 && isLicenseName(base)
		pkg.files = append(pkg.files, rpmFile{dirs[i], base, isLicense})
	}
	return pkg
}
