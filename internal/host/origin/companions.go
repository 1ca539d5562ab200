package origin

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/stanza"
)

// Companions finds the files that are installed along with a package.
type Companions struct {
	database *Database
	debs     map[string][]*Package // by name, and by each name that they provide
	files    map[*Package][]string
}

// debLinks is how a deb is tied to others, as its control fields say.
type debLinks struct {
	source, depends, recommends, provides string
}

func parseDebLinks(fields stanza.Stanza) debLinks {
	source, _, _ := strings.Cut(fields.Field("Source"), " ")
	return debLinks{
		source: cmp.Or(source, fields.Field("Package")), depends: fields.Field("Depends"),
		recommends: fields.Field("Recommends"), provides: fields.Field("Provides"),
	}
}

// Companions returns a finder, which is not safe for concurrent use.
func (d *Database) Companions() *Companions {
	return &Companions{database: d, files: map[*Package][]string{}}
}

// Of returns a package and those that it relies on. For a deb these are its
// dependencies, with theirs as far as they come from the same source, and if
// asked its recommendations. For an rpm they are those of the same source.
func (c *Companions) Of(pkg *Package, recommended bool) []*Package {
	switch pkg.Manager {
	case Dpkg:
		return c.ofDeb(pkg, recommended)
	case RPM:
		return c.ofRPM(pkg)
	}
	return []*Package{pkg}
}

func (c *Companions) ofDeb(first *Package, recommended bool) []*Package {
	if c.debs == nil {
		c.debs = map[string][]*Package{}
		for _, pkg := range c.database.dpkg().packages {
			for _, name := range append(relationNames(pkg.links.provides), pkg.Name) {
				c.debs[name] = append(c.debs[name], pkg)
			}
		}
	}
	packages := []*Package{first}
	for i := 0; i < len(packages); i++ {
		links := packages[i].links
		if links.source != first.links.source {
			continue
		}
		names := relationNames(links.depends)
		if recommended && i == 0 {
			names = append(names, relationNames(links.recommends)...)
		}
		for _, name := range names {
			for _, next := range c.debs[name] {
				if !slices.Contains(packages, next) {
					packages = append(packages, next)
				}
			}
		}
	}
	return packages
}

// relationNames returns the names in a list such as "a (>= 1), b:any | c".
func relationNames(relations string) (names []string) {
	for relation := range strings.FieldsFuncSeq(relations, func(r rune) bool { return r == ',' || r == '|' }) {
		words := strings.FieldsFunc(relation, func(r rune) bool { return strings.ContainsRune(" \t\n(:", r) })
		if len(words) > 0 {
			names = append(names, words[0])
		}
	}
	return names
}

func (c *Companions) ofRPM(pkg *Package) (packages []*Package) {
	own := c.rpm(pkg)
	for _, other := range c.database.rpms() {
		if other == own || own.source != "" && other.source == own.source {
			packages = append(packages, &other.Package)
		}
	}
	return packages
}

func (c *Companions) rpm(pkg *Package) *rpmPackage {
	all := c.database.rpms()
	return all[slices.IndexFunc(all, func(other *rpmPackage) bool { return &other.Package == pkg })]
}

// Files lists the files and directories of a deb or rpm, as its system names them.
func (c *Companions) Files(pkg *Package) []string {
	if files, known := c.files[pkg]; known {
		return files
	}
	var files []string
	switch pkg.Manager {
	case Dpkg:
		files = strings.Split(string(c.database.read(c.database.controlFile(pkg, "list"))), "\n")
	case RPM:
		for _, file := range c.rpm(pkg).files {
			files = append(files, path.Join(file.dir, file.base))
		}
	}
	c.files[pkg] = files
	return files
}
