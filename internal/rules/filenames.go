package rules

import (
	"path"
	"regexp"
	"strings"
)

// ChecksumFiles returns the names under which a binary may keep a checksum of
// itself in its own directory. OpenSSL, GnuTLS and libgcrypt read .hmac files in
// FIPS mode, and NSS reads .chk files.
func ChecksumFiles(name string) []string {
	return []string{"." + name + ".hmac", name + ".hmac", strings.TrimSuffix(name, path.Ext(name)) + ".chk"}
}

// HwcapsDir is the directory beside a library that holds its builds for newer
// processors, each in a subdirectory such as x86-64-v3.
const HwcapsDir = "glibc-hwcaps"

var systemInPath = regexp.MustCompile(`(?i)(^|[/._-])(prebuilds?|prebuilt|linux|linuxmusl|musl|darwin|macos|osx|android|aarch64|arm64|x64|x86[_-]64|amd64)([/._-]|$)`)

// NamesASystem reports whether a path is like those that npm, Maven and NuGet
// packages give to the copies of a module for each system.
func NamesASystem(name string) bool { return systemInPath.MatchString(name) }

// SystemProgramDirs are where every system keeps its programs.
var SystemProgramDirs = []string{"/usr/bin", "/bin", "/usr/sbin", "/sbin"}
