package apk

import (
	"cmp"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
)

// apk's versions are numbers with dots, one letter at most, and then suffixes
// from a fixed list, each with a number at most. _alpha, _beta, _pre and _rc sort
// before the release, in that order, and the others after it.
var (
	validVersion = text.Pattern(`^\d+(\.\d+)*[a-z]?(_(alpha|beta|pre|rc|cvs|svn|git|hg|p)\d*)*(-r\d+)?$`)
	release      = text.Pattern(`^\d+(\.\d+)*(\+?[a-z]\b)?`)
	suffixWord   = text.Pattern(`([~+.]?)([A-Za-z]*)(\d*)([A-Za-z0-9]*)`)
)

var (
	earlierSuffixes = map[string]string{"a": "alpha", "alpha": "alpha", "b": "beta", "beta": "beta", "pre": "pre", "preview": "pre", "rc": "rc"}
	laterSuffixes   = map[string]string{"cvs": "cvs", "svn": "svn", "git": "git", "hg": "hg"}
)

func isVersion(version string) bool { return validVersion().MatchString(version) }

// respell turns a version in the form of relation.PackageVersion into apk's.
// Words that apk has no suffix for, such as commit hashes, are left out.
func respell(version string) string {
	start := release().FindString(version)
	if start == "" {
		return version
	}
	out := strings.Replace(start, "+", "", 1) // 1.1.1+w is 1.1.1w again
	numbers := out
	for _, match := range suffixWord().FindAllStringSubmatch(version[len(start):], -1) {
		separator, word, number, isHash := match[1], strings.ToLower(match[2]), match[3], match[4] != ""
		if isHash {
			number = ""
		}
		switch hasNumber := isDigit(out[len(out)-1]); {
		case separator == "~":
			out += "_" + cmp.Or(earlierSuffixes[word], "alpha") + number
		case separator == "+" || out == numbers && match[0] != "":
			out += "_" + cmp.Or(laterSuffixes[word], "p") + number
		case word != "" || number == "":
		case hasNumber:
			out += "_p" + number
		default:
			out += number
		}
	}
	return out
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
