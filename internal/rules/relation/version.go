package relation

import (
	"strings"

	debversion "pault.ag/go/debian/version"

	"github.com/bundle/bundle/internal/base/text"
)

var (
	gitDescribe = text.Pattern(`^(.+)-(\d+)-(g[0-9a-f]{4,})(-dirty)?$`)
	commitHash  = text.Pattern(`^g?[0-9a-f]{7,}$`)
	// Numbers, build numbers and lettered dates are hexadecimal by accident.
	notHash     = text.Pattern(`^([a-z]?\d+|\d{8}[a-z])$`)
	prerelease  = text.Pattern(`^(?i)(alpha|beta|rc|pre|preview|dev|snapshot)(\d|$)|^[ab]\d+$`)
	projectName = text.Pattern(`^[A-Za-z]{2,}\d+[-_]v?(\d+\.\d.*)`)
	versionWord = text.Pattern(`([^A-Za-z0-9]*)([A-Za-z0-9]+)`)
)

// PackageVersion returns a version that is valid in both deb and rpm, and that
// both sort as the project meant it.
func PackageVersion(version string) string {
	if parts := gitDescribe().FindStringSubmatch(version); parts != nil {
		return PackageVersion(parts[1]) + "+git" + parts[2] + "." + parts[3] + strings.ReplaceAll(parts[4], "-", ".")
	}
	words := versionWord().FindAllStringSubmatch(version, -1)
	if len(words) == 0 {
		return "0"
	}
	start, first := strings.IndexAny(version, "0123456789"), words[0][2]
	if start < 0 || isHash(first) || len(first) > 1 && !isDigit(first[1]) && prerelease().MatchString(first) {
		var plain []string
		for _, word := range words {
			plain = append(plain, word[2])
		}
		return "0~" + strings.Join(plain, ".")
	}
	if parts := projectName().FindStringSubmatch(version); parts != nil {
		return joinWords(parts[1])
	}
	return joinWords(version[start:])
}

// joinWords chooses the separator before each word of a version that starts
// with a digit: ~ sorts before the release, and + and . after it.
func joinWords(version string) string {
	var out strings.Builder
	inSuffix, inMetadata := false, false
	for i, match := range versionWord().FindAllStringSubmatch(version, -1) {
		separator, word := match[1], match[2]
		isPrerelease := !inMetadata && !isHash(word) && prerelease().MatchString(word)
		switch {
		case i == 0:
		case strings.Contains(separator, "~"):
			out.WriteString("~")
			inSuffix = true
		case strings.ContainsAny(separator, "+^"):
			out.WriteString("+")
			inSuffix, inMetadata = true, true
		case isPrerelease:
			out.WriteString("~")
			word, inSuffix = strings.ToLower(word), true
		case !inSuffix && (!isDigit(word[0]) || isHash(word)):
			out.WriteString("+")
			inSuffix = true
		default:
			out.WriteString(".")
		}
		// A word can follow a number directly, as in 1.0rc1 and 9.6p1. A single
		// letter, as in 1.1.1w, already sorts well.
		if rest := strings.TrimLeft(word, "0123456789"); !inSuffix && !isHash(word) && len(rest) > 1 {
			number := strings.TrimSuffix(word, rest)
			if word, inSuffix = number+"+"+rest, true; prerelease().MatchString(rest) {
				word = number + "~" + strings.ToLower(rest)
			}
		}
		out.WriteString(word)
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
