package origin

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// License is the terms that a file comes under, as far as they are known.
type License struct {
	// Name is an expression in the style of SPDX, or "". For a deb it joins the
	// licences of the whole source package, as nothing says which went into a file.
	Name  string
	Files []LicenseFile
}

// LicenseFile is a text that should travel with the licensed file.
type LicenseFile struct {
	// Name is relative, clean, and unique among the files of a License.
	Name  string
	Entry vfs.Entry
	// Common marks a text of /usr/share/common-licenses, which many Debian
	// copyright files refer to.
	Common bool
}

// License returns the licence of a package that [Database.Owners] gave. If pkg is
// nil, it returns the texts near file that plainly belong to it. Results are
// shared, and must not be changed.
func (d *Database) License(pkg *Package, file string) License {
	switch {
	case pkg == nil:
		return License{Files: d.licenseFiles(d.licensesNear(file))}
	case pkg.license == nil:
		return License{}
	}
	return pkg.license()
}

// isLicenseName accepts LICENSE, COPYING.LIB, EULA.txt and the like, but not the
// program or source file that handles a licence.
func isLicenseName(name string) bool {
	name = strings.ToLower(name)
	if slices.Contains([]string{".c", ".cc", ".cpp", ".h", ".hpp", ".o", ".so", ".py", ".pyc", ".go", ".js", ".sh", ".cmake", ".dat", ".lic", ".key"}, path.Ext(name)) {
		return false
	}
	word := name[:len(name)-len(strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz"))]
	return slices.Contains([]string{"license", "licence", "copying", "copyright", "eula", "notice", "unlicense"}, word)
}

func (d *Database) licensesIn(dir string) (names []string) {
	for _, entry := range d.root.ReadDir(dir) {
		if !entry.IsDir() && isLicenseName(entry.Name()) {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names
}

// filesBelow follows no link to a directory, so it cannot go in circles.
func (d *Database) filesBelow(dir string) (names []string) {
	for _, entry := range d.root.ReadDir(dir) {
		if name := path.Join(dir, entry.Name()); entry.IsDir() {
			names = append(names, d.filesBelow(name)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

// text returns a regular file that is not empty.
func (d *Database) text(name string) (vfs.Entry, bool) {
	entry, err := d.root.Resolve(name)
	return entry, err == nil && entry.Info.Mode().IsRegular() && entry.Info.Size() > 0
}

// licenseFiles names the texts that exist by their paths below the directory
// that they share.
func (d *Database) licenseFiles(names []string) (files []LicenseFile) {
	var shared string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if entry, ok := d.text(name); ok {
			files = append(files, LicenseFile{Name: name, Entry: entry})
			shared = cmp.Or(shared, path.Dir(name))
			for !vfs.Contains(shared, name) {
				shared = path.Dir(shared)
			}
		}
	}
	for i := range files {
		files[i].Name, _ = vfs.Within(shared, files[i].Name)
	}
	return files
}
