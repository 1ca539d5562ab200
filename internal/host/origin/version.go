package origin

import (
	"cmp"
	"path"
	"strings"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// FileVersion returns the version in a library's file name: 12.9.2.10 for
// libcublas.so.12.9.2.10, and 1.2.3 for libfoo-1.2.3.so. It returns "" if the
// name says no more than the soname does.
func FileVersion(soname, realPath string) string {
	release, abi := nameVersions(path.Base(realPath))
	sonameRelease, sonameABI := nameVersions(path.Base(soname))
	switch {
	case abi != "" && abi != sonameABI && !strings.HasPrefix(sonameABI, abi+"."):
		return abi
	case release != sonameRelease && !strings.HasPrefix(sonameRelease, release+"."):
		return release
	}
	return ""
}

// nameVersions returns the versions before and after the extension of a name
// such as libfoo-1.2.so.3 or libfoo.1.2.dylib.
func nameVersions(name string) (release, abi string) {
	name, isDylib := strings.CutSuffix(name, ".dylib")
	separator := "-"
	if isDylib {
		separator = "."
	} else if end := strings.LastIndex(name+".", ".so."); end >= 0 {
		name, abi = name[:end], name[min(end+len(".so."), len(name)):]
	} else {
		return "", ""
	}
	if !isVersion(abi) {
		abi = ""
	}
	for rest, found := name, true; found; {
		// A bare number is part of the name (x86-64), or a hash that auditwheel added.
		_, rest, found = strings.Cut(rest, separator)
		release = strings.TrimLeft(rest, "rv")
		if isVersion(release) && (isDylib || strings.Contains(release, ".")) {
			return release, abi
		}
	}
	return "", abi
}

// isVersion accepts numbers with dots between them, and one last letter.
func isVersion(text string) bool {
	return text != "" && isDigit(text[0]) && len(strings.TrimLeft(text, "0123456789.")) <= 1
}

// debUpstream strips what Debian and Ubuntu add to a version.
func debUpstream(version string) string {
	if _, rest, hasEpoch := strings.Cut(version, ":"); hasEpoch {
		version = rest
	}
	if end := strings.LastIndexByte(version, '-'); end >= 0 {
		version = version[:end]
	}
	// 2.0+really1.9 is how a package goes back to 1.9.
	if _, actual, reverted := strings.Cut(version, "really"); reverted {
		version = cmp.Or(strings.TrimLeft(actual, ".+~-"), version)
	}
	for _, mark := range []string{"+", "dfsg", "repack", "ubuntu", "build", "~ds", ".ds", "~deb", "~bpo"} {
		if end := strings.Index(version, mark); end > 0 {
			version = strings.TrimRight(version[:end], ".~-")
		}
	}
	return version
}
