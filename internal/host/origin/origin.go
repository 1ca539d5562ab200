// Package origin tells which package a file belongs to, under what licence, and
// how to depend on it. It reads the package managers' own databases, so it needs
// none of their tools and works on any root. A database that is missing or
// damaged owns nothing.
package origin

import (
	"cmp"
	"path"
	"sync"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
)

// maxFileSize bounds every text file that is read.
const maxFileSize = 64 << 20

// Manager is a package manager.
type Manager string

// The package managers.
const (
	Dpkg  Manager = "dpkg"
	RPM   Manager = "rpm"
	Conda Manager = "conda"
)

// Package is an installed package. A Database has one pointer for each.
type Package struct {
	Manager Manager
	Name    string
	// Version is as the manager spells it.
	Version string
	// Upstream is Version without epoch, revision, +dfsg and the like.
	Upstream string
	Arch     string

	// controlName starts the names of a deb's files in dpkg's info directory.
	controlName string
	links       debLinks
	license     func() License
}

// Database is the packages of one system, and of any conda environment. It is
// safe for concurrent use.
type Database struct {
	root    *vfs.Root
	sysroot string

	dpkg func() *dpkgStatus
	rpms func() []*rpmPackage

	condaRecords parallel.Memo[string, *condaRecord]
	copyrights   parallel.Memo[string, License]
	symbolsFiles parallel.Memo[string, map[string]*symbolTable]

	mutex  sync.Mutex
	owners map[string]*Package // by place; nil if unowned
}

// Open reads nothing yet. sysroot is "" or the directory of root that holds the
// system.
func Open(root *vfs.Root, sysroot string) *Database {
	d := &Database{root: root, sysroot: path.Join("/", sysroot), owners: map[string]*Package{}}
	d.dpkg = sync.OnceValue(d.readDpkgStatus)
	d.rpms = sync.OnceValue(d.readRPMs)
	return d
}

// Owners returns the package of each path that has one. Paths are absolute in
// the root, sysroot included, and need not exist. A link belongs to the package
// that lists it, or else to the owner of its target; so ask with a real path to
// learn whose bytes a file holds. One call for many paths costs little more than
// a call for one.
func (d *Database) Owners(paths []string) map[string]*Package {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	search := newSearch(d.root)
	places := make([][2]string, len(paths))
	for i, name := range paths {
		places[i] = [2]string{vfs.Place(d.root, name), d.root.Real(name)}
		for _, place := range places[i] {
			if _, known := d.owners[place]; !known && place != "" {
				d.owners[place] = nil
				search.add(place)
			}
		}
	}
	d.searchConda(search)
	search.keepBelow(d.root.Real(d.sysroot))
	d.searchDpkg(search)
	d.searchRPM(search)
	for place, pkg := range search.found {
		d.owners[place] = pkg
	}

	owners := map[string]*Package{}
	for i, name := range paths {
		if pkg := cmp.Or(d.owners[places[i][0]], d.owners[places[i][1]]); pkg != nil {
			owners[name] = pkg
		}
	}
	return owners
}

// system returns where a path of the system lies in the root.
func (d *Database) system(elements ...string) string {
	return path.Join(d.sysroot, path.Join("/", path.Join(elements...)))
}

// read returns a file's contents, or nothing if it cannot be read.
func (d *Database) read(name string) []byte {
	data, err := d.root.ReadFile(name, maxFileSize)
	if err != nil {
		return nil
	}
	return data
}
