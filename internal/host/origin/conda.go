package origin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

const condaMeta = "conda-meta"

// condaRecord is conda-meta/NAME-VERSION-BUILD.json.
type condaRecord struct {
	Name      string   `json:"name"`
	Version   string   `json:"version"`
	Subdir    string   `json:"subdir"`
	License   string   `json:"license"`
	Files     []string `json:"files"`
	Extracted string   `json:"extracted_package_dir"`

	pkg *Package
}

func (d *Database) isCondaPrefix(dir string) bool {
	return d.root.Real(path.Join(dir, condaMeta)) != ""
}

func (d *Database) searchConda(s *search) {
	prefixes := map[string]bool{}
	for dir := range s.pending {
		for dir != "/" {
			dir = path.Dir(dir)
			if d.isCondaPrefix(dir) {
				prefixes[dir] = true
				break
			}
		}
	}
	// An environment sorts after the installation that it lies in.
	for _, prefix := range slices.Backward(slices.Sorted(maps.Keys(prefixes))) {
		d.searchCondaPrefix(s, prefix)
	}
}

func (d *Database) searchCondaPrefix(s *search, prefix string) {
	for _, entry := range d.root.ReadDir(path.Join(prefix, condaMeta)) {
		name := path.Join(prefix, condaMeta, entry.Name())
		if s.done() || path.Ext(name) != ".json" {
			continue
		}
		data := d.read(name)
		if !mayList(data, s.baseNames) {
			continue
		}
		record, err := d.condaRecords.Get(name, func() (*condaRecord, error) { return d.parseCondaRecord(data, prefix) })
		if err != nil {
			continue
		}
		for _, file := range record.Files {
			if s.baseNames[path.Base(file)] {
				s.claim(path.Join(prefix, file), record.pkg)
			}
		}
	}
}

// mayList spares decoding a record, which can have megabytes, if none of its
// strings ends in a wanted name.
func mayList(record []byte, baseNames map[string]bool) bool {
	for text := range bytes.SplitSeq(record, []byte(`"`)) {
		if baseNames[string(text[bytes.LastIndexByte(text, '/')+1:])] {
			return true
		}
	}
	return bytes.IndexByte(record, '\\') >= 0
}

func (d *Database) parseCondaRecord(data []byte, prefix string) (*condaRecord, error) {
	r := new(condaRecord)
	if err := json.Unmarshal(data, r); err != nil || r.Name == "" {
		return nil, cmp.Or(err, fs.ErrInvalid)
	}
	upstream := r.Version[strings.IndexByte(r.Version, '!')+1:]
	upstream, _, _ = strings.Cut(upstream, "+")
	r.pkg = &Package{Manager: Conda, Name: r.Name, Version: r.Version, Upstream: upstream, Arch: r.Subdir}
	r.pkg.license = func() License { return License{strings.TrimSpace(r.License), d.condaLicenseFiles(r, prefix)} }
	return r, nil
}

// condaLicenseFiles looks in the package cache, as conda installs no licence. A
// few packages, such as GCC's libraries, install their own instead.
func (d *Database) condaLicenseFiles(r *condaRecord, prefix string) []LicenseFile {
	if path.IsAbs(r.Extracted) {
		// The second is for an environment that was made inside the sysroot.
		for _, dir := range []string{r.Extracted, d.system(r.Extracted)} {
			names := slices.Concat(d.filesBelow(path.Join(dir, "info/licenses")), d.licensesIn(path.Join(dir, "info")))
			if files := d.licenseFiles(names); files != nil {
				return files
			}
		}
	}
	var names []string
	for _, file := range r.Files {
		if fs.ValidPath(file) && (strings.HasPrefix(file, "share/licenses/") || isLicenseName(path.Base(file))) {
			names = append(names, path.Join(prefix, file))
		}
	}
	return d.licenseFiles(names)
}
