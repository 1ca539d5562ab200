package origin

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/stanza"
)

const commonLicenses = "common-licenses"

func (d *Database) debLicense(name string) License {
	entry, ok := d.text(d.system("usr/share/doc", name, "copyright"))
	if !ok {
		return License{}
	}
	// The packages of one source often link to one file.
	license, _ := d.copyrights.Get(entry.Path, func() (License, error) {
		copyright := d.read(entry.Path)
		files := []LicenseFile{{Name: "copyright", Entry: entry}}
		return License{copyrightExpression(copyright), append(files, d.commonLicenses(copyright)...)}, nil
	})
	return license
}

// commonLicenses returns the texts that a copyright file refers to in place of
// quoting them.
func (d *Database) commonLicenses(copyright []byte) (files []LicenseFile) {
	found := map[string]LicenseFile{}
	add := func(word []byte) bool {
		word = bytes.TrimRight(word, ".-")
		if len(word) == 0 || word[0] < 'A' || word[0] > 'Z' {
			return false
		}
		// GPL-2 is often miswritten as GPL-2.0.
		for _, name := range []string{string(word), strings.TrimSuffix(string(word), ".0")} {
			if entry, ok := d.text(d.system("usr/share", commonLicenses, name)); ok {
				found[name] = LicenseFile{name, entry, true}
				return true
			}
		}
		return false
	}
	const reach = 80
	for rest := copyright; ; {
		before, after, ok := bytes.Cut(rest, []byte(commonLicenses))
		if !ok {
			break
		}
		rest = after
		// Other forms are "/{GPL-2,MPL-1.1}" and "the file GPL-2 in".
		words := bytes.FieldsFunc(after[:min(len(after), reach)], isNotInName)
		if len(words) > 0 && bytes.HasPrefix(after[1:], words[0]) && add(words[0]) {
			continue
		}
		for _, word := range append(words, bytes.FieldsFunc(before[max(0, len(before)-reach):], isNotInName)...) {
			add(word)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		files = append(files, found[name])
	}
	return files
}

func isNotInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '-'
}

// copyrightExpression joins the licences that a machine-readable (DEP-5)
// copyright file gives to the upstream source. For prose it returns "".
func copyrightExpression(copyright []byte) string {
	hasHeader := bytes.HasPrefix(bytes.TrimSpace(copyright), []byte("Format"))
	if !hasHeader && !bytes.Contains(copyright, []byte("\n\nFiles: *\n")) {
		return ""
	}
	var terms []string
	isHeader := hasHeader // its licence is the whole work's
	for fields := range stanza.All(copyright) {
		if isHeader || slices.ContainsFunc(strings.Fields(fields.Field("Files")), isUpstream) {
			terms = append(terms, conjuncts(fields.FirstLine("License"))...)
		}
		isHeader = false
	}
	return conjunction(terms)
}

func isUpstream(pattern string) bool { return !strings.HasPrefix(pattern, "debian/") }
