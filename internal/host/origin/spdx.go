package origin

import (
	"regexp"

	"github.com/github/go-spdx/v2/spdxexp"

	"slices"
	"strings"
	"sync"
)

// spdxIDs are the identifiers that libraries commonly have. Any other licence
// of a deb becomes a LicenseRef, as Debian's name may mean another text than SPDX's.
const spdxIDs = `0BSD AFL-2.1 Apache-2.0 Artistic-2.0 Beerware blessing BSD-1-Clause BSD-2-Clause BSD-2-Clause-Patent
	BSD-3-Clause BSD-3-Clause-Clear BSD-4-Clause BSD-4-Clause-UC BSL-1.0 bzip2-1.0.6 CC-BY-3.0 CC-BY-4.0 CC-BY-SA-3.0 CC-BY-SA-4.0
	CC0-1.0 CDDL-1.0 curl EPL-1.0 EPL-2.0 FSFAP FSFUL FSFULLR FTL HPND HPND-sell-variant ICU IJG ISC Libpng libpng-2.0 libtiff
	Linux-OpenIB MIT MIT-0 MPL-1.1 MPL-2.0 NCSA NTP OFL-1.1 OLDAP-2.8 OpenSSL PostgreSQL PSF-2.0 Python-2.0 SGI-B-2.0
	Sleepycat Unicode-DFS-2016 Unlicense WTFPL X11 Zlib`

// spdxByName leads from lower-case names, Debian's included, to identifiers.
var spdxByName = sync.OnceValue(func() map[string]string {
	ids := map[string]string{"expat": "MIT", "apache-2": "Apache-2.0", "mpl-2": "MPL-2.0", "cc0": "CC0-1.0", "openldap-2.8": "OLDAP-2.8"}
	for id := range strings.FieldsSeq(spdxIDs) {
		ids[strings.ToLower(id)] = id
	}
	for id := range strings.FieldsSeq("GPL-1.0 GPL-2.0 GPL-3.0 LGPL-2.0 LGPL-2.1 LGPL-3.0 AGPL-3.0 GFDL-1.2 GFDL-1.3") {
		full := strings.ToLower(id)
		short := strings.TrimSuffix(full, ".0")
		for _, name := range []string{full, short, strings.Replace(short, "-", "v", 1)} {
			ids[name], ids[name+"-only"] = id+"-only", id+"-only"
			ids[name+"+"], ids[name+"-or-later"] = id+"-or-later", id+"-or-later"
		}
	}
	return ids
})

// IsSPDX reports whether a licence's name is a valid SPDX expression as it is
// spelled. The library would accept other spellings, and is slow on long ones.
func IsSPDX(name string) bool {
	const maxLength = 8 << 10
	if len(name) > maxLength {
		return false
	}
	words := strings.NewReplacer("(", "", ")", "").Replace
	normal, _ := spdxexp.ValidateAndNormalizeLicensesWithOptions([]string{name}, spdxexp.ValidateLicensesOptions{})
	return len(normal) == 1 && words(normal[0]) == words(name)
}

var operator = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(^|\s)(and|or)(\s|$)`) })

// conjuncts translates the first line of a DEP-5 License field into terms that
// all apply. As in SPDX "and" binds tighter than "or", but not after a comma.
func conjuncts(synopsis string) (terms []string) {
	for part := range strings.SplitSeq(strings.ReplaceAll(synopsis, ", and ", "\n"), "\n") {
		var operands []string
		for _, name := range operator().Split(part, -1) {
			operands = append(operands, spdxID(strings.Join(strings.Fields(name), " ")))
		}
		term := operands[0]
		for i, word := range operator().FindAllString(part, -1) {
			term += " " + strings.ToUpper(strings.TrimSpace(word)) + " " + operands[i+1]
		}
		switch {
		case slices.Contains(operands, "") || strings.Contains(part, "(") || strings.Contains(strings.ToLower(part), " or later"):
			terms = append(terms, spdxID(part)) // prose, whose "or" is no operator
		case strings.Contains(term, " OR "):
			terms = append(terms, term)
		default:
			terms = append(terms, operands...)
		}
	}
	return terms
}

func spdxID(name string) string {
	name = strings.Trim(name, " ,")
	if id, known := spdxByName()[strings.ToLower(name)]; known {
		return id
	}
	if plus := strings.IndexByte(name, '+'); plus > 0 && isDigit(name[plus-1]) {
		name = name[:plus] + " or later " + name[plus:]
	}
	words := strings.FieldsFunc(name, isNotInName)
	if len(words) == 0 {
		return ""
	}
	return "LicenseRef-" + strings.TrimPrefix(strings.Join(words, "-"), "LicenseRef-")
}

// conjunction joins terms with AND, each once and in their order.
func conjunction(terms []string) string {
	seen := map[string]bool{"": true}
	terms = slices.DeleteFunc(terms, func(term string) bool {
		repeated := seen[term]
		seen[term] = true
		return repeated
	})
	for i, term := range terms {
		if len(terms) > 1 && strings.Contains(term, " OR ") {
			terms[i] = "(" + term + ")"
		}
	}
	return strings.Join(terms, " AND ")
}
