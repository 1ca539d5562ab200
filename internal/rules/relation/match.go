package relation

import (
	"cmp"
	"strings"
)

// Epoch returns the epoch of a package's version with its colon, or "".
func Epoch(version string) string {
	epoch := version[:strings.IndexByte(version, ':')+1]
	if epoch == "0:" {
		return ""
	}
	return epoch
}

// CutRelease splits off a deb's revision or an rpm's release.
func CutRelease(version string) (rest, release string) {
	if i := strings.LastIndexByte(version, '-'); i >= 0 {
		return version[:i], version[i+1:]
	}
	return version, ""
}

// has reports whether a comparison holds for the order of two versions.
func (c Comparison) has(order int) bool { return strings.Contains(string(c), "<=>"[order+1:order+2]) }

// AllowsDeb reports whether a version of a deb meets the term. What is provided
// without a version meets only a term without one.
func (t Term) AllowsDeb(version string) bool {
	return t.Comparison == AnyVersion || version != "" && t.Comparison.has(CompareDeb(version, t.Version))
}

// OverlapsRPM reports whether some version meets both terms, which is how rpm
// matches what is provided with what is required.
func (t Term) OverlapsRPM(other Term) bool {
	if t.Comparison == AnyVersion || other.Comparison == AnyVersion {
		return true
	}
	ours, ourRelease := CutRelease(t.Version)
	theirs, theirRelease := CutRelease(other.Version)
	order := CompareRPM(ours, theirs)
	switch {
	case order != 0:
	case ourRelease != "" && theirRelease != "":
		order = compareRPMPart(ourRelease, theirRelease)
	case ourRelease != "" && other.Comparison.has(0), theirRelease != "" && t.Comparison.has(0):
		return true // a version without a release stands for all of them
	}
	if order != 0 {
		return t.Comparison.has(-order) || other.Comparison.has(order)
	}
	return strings.ContainsAny(string(t.Comparison), string(other.Comparison))
}

// CompareRPM orders two versions as rpm does, returning -1, 0 or 1.
func CompareRPM(a, b string) int {
	split := func(full string) (epoch, version, release string) {
		version, release = CutRelease(strings.TrimPrefix(strings.TrimPrefix(full, "0:"), Epoch(full)))
		return cmp.Or(Epoch(full), "0"), version, release
	}
	epochA, versionA, releaseA := split(a)
	epochB, versionB, releaseB := split(b)
	return cmp.Or(compareRPMPart(epochA, epochB), compareRPMPart(versionA, versionB), compareRPMPart(releaseA, releaseB))
}

// The kinds of segment in an rpm's version, in the order in which they sort.
const (
	tildeSegment = iota
	noSegment
	caretSegment
	letterSegment
	numberSegment
)

func compareRPMPart(a, b string) int {
	for {
		kindA, segmentA, restA := cutSegment(a)
		kindB, segmentB, restB := cutSegment(b)
		order := cmp.Compare(kindA, kindB)
		if order == 0 && kindA == numberSegment {
			order = cmp.Compare(len(segmentA), len(segmentB))
		}
		order = cmp.Or(order, cmp.Compare(segmentA, segmentB))
		if order != 0 || kindA == noSegment {
			return order
		}
		a, b = restA, restB
	}
}

// cutSegment returns the next run of letters or digits, without leading zeros.
func cutSegment(text string) (kind int, segment, rest string) {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	start := strings.IndexAny(text, digits+letters+"~^")
	if start < 0 {
		return noSegment, "", ""
	}
	text = text[start:]
	switch {
	case text[0] == '~':
		return tildeSegment, "", text[1:]
	case text[0] == '^':
		return caretSegment, "", text[1:]
	case strings.Contains(digits, text[:1]):
		rest = strings.TrimLeft(text, digits)
		return numberSegment, strings.TrimLeft(text[:len(text)-len(rest)], "0"), rest
	}
	rest = strings.TrimLeft(text, letters)
	return letterSegment, text[:len(text)-len(rest)], rest
}
