package rules

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// GlibcPrivate is the version node that glibc's parts share. No rpm provides it.
const GlibcPrivate = "GLIBC_PRIVATE"

//go:embed releases.yaml
var releasesYAML []byte

var releases = sync.OnceValue(func() map[string]string { return MustDecode[map[string]string](releasesYAML) })

// Release returns the first release of glibc or GCC whose libraries define a
// version node, such as "12" for GLIBCXX_3.4.30, or "" if that is not known.
func Release(node string) string {
	if release, ok := releases()[node]; ok {
		return release
	}
	switch family, number := SplitNode(node); family {
	case "GLIBC":
		return number
	case "GCC":
		// Debian's GCC 12 was first packaged as 12-20220319, below 12.0.
		return strings.TrimSuffix(strings.TrimSuffix(number, ".0"), ".0")
	}
	return ""
}

// SplitNode splits a version node such as GLIBC_2.34 into family and number. A
// node without a number is a family of its own.
func SplitNode(node string) (family, number string) {
	i := strings.LastIndexByte(node, '_')
	if i < 0 || i == len(node)-1 || strings.Trim(node[i+1:], "0123456789.") != "" {
		return node, ""
	}
	return node[:i], node[i+1:]
}

// CompareNumbers orders dotted numbers such as 2.4 and 2.34. The empty string
// comes first.
func CompareNumbers(a, b string) int {
	parse := func(s string) (numbers []int) {
		for part := range strings.SplitSeq(s, ".") {
			n, _ := strconv.Atoi(part)
			numbers = append(numbers, n)
		}
		return numbers
	}
	return slices.Compare(parse(a), parse(b))
}

// OldestRelease returns the first release that has all of some version nodes, or "".
func OldestRelease(nodes []string) (oldest string) {
	for _, node := range nodes {
		if release := Release(node); CompareNumbers(release, oldest) > 0 {
			oldest = release
		}
	}
	return oldest
}
