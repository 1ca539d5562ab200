package relation

// dpkg and rpm compare versions differently: dpkg weighs separators, and rpm
// only splits at them. So dpkg has rc9 before rc.1, and rpm after it. They agree
// if a version is first cut into numbers and words, and what stands between two
// of those is then chosen by a fixed rule that looks only at what came before.

import (
	"strings"

	debversion "pault.ag/go/debian/version"

	"github.com/bundle/bundle/internal/base/text"
)

var (
	gitDescribe = text.Pattern(`^(.+)-(\d+)-(g[0-9a-f]{4,})(-dirty)?$`)
	// semverPrerelease matches up to the dash. A date has leading zeros, or dashes.
	semverPrerelease = text.Pattern(`^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)-`)
	commitHash       = text.Pattern(`^g?[0-9a-f]{7,}$`)
	// Numbers, build numbers and lettered dates are hexadecimal by accident.
	notHash     = text.Pattern(`^([a-z]?\d+|\d{8}[a-z])$`)
	hashStart   = text.Pattern(`^g[a-f]*$`)
	prerelease  = text.Pattern(`^(?i)(alpha|beta|rc|pre|preview|dev|snapshot)(\d|$)|^[ab]\d+$`)
	projectName = text.Pattern(`^[A-Za-z]{2,}\d+[-_]v?(\d+\.\d.*)`)
	versionWord = text.Pattern(`([^A-Za-z0-9]*)([A-Za-z0-9]+)`)
	versionPart = text.Pattern(`\d+|[A-Za-z]+`)
)

// A part is a run of digits or of letters.
type part struct {
	text string
	// early sorts the version before the one that ends ahead of this part.
	early bool
}

func (p part) isNumber() bool { return isDigit(p.text[0]) }

// PackageVersion returns a version that is valid in both deb and rpm, and that
// both sort alike, as the project meant it.
func PackageVersion(version string) string { return spell(partsOf(version)) }

func partsOf(version string) []part {
	if match := gitDescribe().FindStringSubmatch(version); match != nil {
		return append(partsOf(match[1]), split("git"+match[2]+match[3]+match[4], false)...)
	}
	first := versionWord().FindStringSubmatch(version)
	if first == nil {
		return []part{{text: "0"}}
	}
	start, word := strings.IndexAny(version, "0123456789"), first[2]
	if start < 0 || isHash(word) || len(word) > 1 && !isDigit(word[1]) && prerelease().MatchString(word) {
		return partsOfRelease("0~" + version)
	}
	if match := projectName().FindStringSubmatch(version); match != nil {
		return partsOfRelease(match[1])
	}
	return partsOfRelease(version[start:])
}

// partsOfRelease cuts up a version that starts with a digit.
func partsOfRelease(version string) (parts []part) {
	release := semverPrerelease().FindString(version)
	if release != "" {
		version = release + "~" + version[len(release):]
	}
	inMetadata := false
	for i, match := range versionWord().FindAllStringSubmatch(version, -1) {
		separator, word := match[1], match[2]
		early := strings.Contains(separator, "~")
		startsMetadata := !early && strings.ContainsAny(separator, "+^")
		inMetadata = inMetadata || startsMetadata
		suffix := strings.TrimLeft(word, "0123456789")
		switch {
		case i > 0 && isHash(word):
			word = "g" + strings.TrimPrefix(word, "g")
		case startsMetadata && isDigit(word[0]):
			word = "b" + word // or 1.0+2 would be 1.0.2
		case release != "" && separator == ".":
			// In semver, alpha.beta comes after alpha.
		case !inMetadata && prerelease().MatchString(suffix):
			// The word can follow a number directly, as in 1.0rc1.
			parts = append(parts, split(strings.TrimSuffix(word, suffix), early)...)
			word, early = strings.ToLower(suffix), true
		}
		parts = append(parts, split(word, early)...)
	}
	return parts
}

func split(word string, early bool) (parts []part) {
	for i, run := range versionPart().FindAllString(word, -1) {
		parts = append(parts, part{run, early && i == 0})
	}
	return parts
}

// normalise removes what only one of the two tools could tell apart.
func normalise(parts []part) (normal []part) {
	for i, p := range parts {
		followsWord := i > 0 && !p.early && !parts[i-1].isNumber()
		isLast := i == len(parts)-1 || parts[i+1].early
		switch {
		case followsWord && !p.isNumber():
			normal[len(normal)-1].text += p.text
		case followsWord && isLast && strings.Trim(p.text, "0") == "":
			// To dpkg, rc0 is rc.
		default:
			normal = append(normal, p)
		}
	}
	return normal
}

// spell chooses each separator so that dpkg has rpm's order: an early part, then
// the end of the version, then a word, then a number.
func spell(parts []part) string {
	var out strings.Builder
	parts = normalise(parts)
	beforeWord := "+"
	for i, p := range parts {
		followsCommitCount := i >= 2 && parts[i-2].text == "git"
		switch {
		case i == 0:
		case p.early && p.isNumber():
			out.WriteString("~~") // semver has 1.0.0-1 before 1.0.0-alpha
		case p.early:
			out.WriteString("~")
		case !parts[i-1].isNumber():
		case followsCommitCount && p.isNumber():
			out.WriteString("..")
		case followsCommitCount:
			out.WriteString(".")
		case p.isNumber():
			out.WriteString(".")
		default:
			out.WriteString(beforeWord)
		}
		out.WriteString(p.text)
		if hashStart().MatchString(p.text) {
			beforeWord = "" // which keeps a commit's hash in one piece
		}
	}
	return out.String()
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isHash(word string) bool { return commitHash().MatchString(word) && !notHash().MatchString(word) }

// CompareDeb orders two versions as dpkg does, returning -1, 0 or 1.
func CompareDeb(a, b string) int {
	return max(-1, min(1, debversion.Compare(parseDebVersion(a), parseDebVersion(b))))
}

func parseDebVersion(written string) debversion.Version {
	if version, err := debversion.Parse(written); err == nil {
		return version
	}
	return debversion.Version{Version: written}
}
