package origin

import (
	"bytes"
	"encoding/binary"
	"io"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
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
	"usr/lib/sysimage/rpm/Packages", "var/lib/rpm/Packages",
}

func (d *Database) readRPMs() []*rpmPackage {
	for _, store := range rpmStores {
		if packages := d.readRPMStore(d.system(store)); packages != nil {
			return packages
		}
	}
	return nil
}

func (d *Database) readRPMStore(name string) (packages []*rpmPackage) {
	entry, err := d.root.Resolve(name)
	if err != nil {
		return nil
	}
	file, err := d.root.Open(entry)
	if err != nil {
		return nil
	}
	defer file.Close()
	store := io.NewSectionReader(file, 0, entry.Info.Size())
	var headers iter.Seq[[]byte]
	if path.Ext(name) == ".sqlite" {
		headers = sqliteBlobs(store, d.read(entry.Path+"-wal"), "Packages")
	} else {
		headers = berkeleyValues(store)
	}
	for header := range headers {
		if pkg := parseRPMHeader(header); pkg != nil {
			pkg.license = func() License { return d.rpmLicense(pkg) }
			packages = append(packages, pkg)
		}
	}
	return packages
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

type rpmTag uint32

const (
	tagName       rpmTag = 1000
	tagVersion    rpmTag = 1001
	tagRelease    rpmTag = 1002
	tagEpoch      rpmTag = 1003
	tagLicense    rpmTag = 1014
	tagArch       rpmTag = 1022
	tagFileStates rpmTag = 1029
	tagFileFlags  rpmTag = 1037
	tagSourceRPM  rpmTag = 1044
	tagDirIndexes rpmTag = 1116
	tagBaseNames  rpmTag = 1117
	tagDirNames   rpmTag = 1118
)

const (
	flagDoc     = 1 << 1
	flagLicense = 1 << 7

	// In these states, the file on the disk is another package's.
	stateReplaced   = 1
	stateWrongColor = 4
)

// parseRPMHeader returns nil for a header that is damaged.
func parseRPMHeader(blob []byte) *rpmPackage {
	const introSize, recordSize = 8, 16
	if len(blob) < introSize {
		return nil
	}
	dataAt := introSize + recordSize*uint64(binary.BigEndian.Uint32(blob))
	if dataAt > uint64(len(blob)) {
		return nil
	}
	h := rpmHeader{blob[introSize:dataAt], blob[dataAt:]}
	pkg := &rpmPackage{source: h.text(tagSourceRPM), licenseName: h.text(tagLicense)}
	pkg.Package = Package{Manager: RPM, Name: h.text(tagName), Upstream: h.text(tagVersion), Arch: h.text(tagArch)}
	pkg.Version = pkg.Upstream + "-" + h.text(tagRelease)
	if epoch := h.integers(tagEpoch); len(epoch) > 0 {
		pkg.Version = strconv.FormatUint(uint64(epoch[0]), 10) + ":" + pkg.Version
	}
	bases, dirs := h.strings(tagBaseNames), h.strings(tagDirNames)
	indexes, flags := h.integers(tagDirIndexes), h.integers(tagFileFlags)
	if pkg.Name == "" || len(indexes) != len(bases) || len(flags) != len(bases) {
		return nil
	}
	states, stateCount := h.find(tagFileStates)
	pkg.files = make([]rpmFile, 0, len(bases))
	for i, base := range bases {
		if uint64(indexes[i]) >= uint64(len(dirs)) {
			return nil
		}
		if i < stateCount && (states[i] == stateReplaced || states[i] == stateWrongColor) {
			continue
		}
		// Before %license, the texts were listed as %doc.
		isLicense := flags[i]&flagLicense != 0 || flags[i]&flagDoc != 0 && isLicenseName(base)
		pkg.files = append(pkg.files, rpmFile{dirs[indexes[i]], base, isLicense})
	}
	return pkg
}

// rpmHeader is an index of tagged arrays, and their data. A damaged array reads
// as an absent one.
type rpmHeader struct{ index, data []byte }

// find returns a count that is at most the length of the data.
func (h rpmHeader) find(tag rpmTag) (data []byte, count int) {
	for record := range slices.Chunk(h.index, 16) {
		offset, count := uint64(binary.BigEndian.Uint32(record[8:])), uint64(binary.BigEndian.Uint32(record[12:]))
		if rpmTag(binary.BigEndian.Uint32(record)) == tag && offset+count <= uint64(len(h.data)) {
			return h.data[offset:], int(count)
		}
	}
	return nil, 0
}

func (h rpmHeader) text(tag rpmTag) string {
	data, _ := h.find(tag)
	return string(data[:max(0, bytes.IndexByte(data, 0))])
}

func (h rpmHeader) strings(tag rpmTag) []string {
	data, count := h.find(tag)
	end := 0
	for range count {
		length := bytes.IndexByte(data[end:], 0)
		if length < 0 {
			return nil
		}
		end += length + 1
	}
	return strings.Split(string(data[:end]), "\x00")[:count]
}

func (h rpmHeader) integers(tag rpmTag) []uint32 {
	data, count := h.find(tag)
	values := make([]uint32, min(count, len(data)/4))
	for i := range values {
		values[i] = binary.BigEndian.Uint32(data[4*i:])
	}
	return values
}
