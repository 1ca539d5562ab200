package rules

import (
	"path"
	"slices"
	"strings"
)

// LibNames are the names under which a prefix keeps its libraries.
var LibNames = []string{"lib", "lib64", "lib32", "libx32"}

// BinaryDirs are the entries of a prefix that hold programs or libraries.
var BinaryDirs = slices.Concat([]string{"bin", "sbin"}, LibNames, []string{"libexec"})

// IsMultiarch reports whether a directory's name is like x86_64-linux-gnu.
func IsMultiarch(name string) bool { return strings.Contains(name, "-linux-") }

// IsPublicDir reports whether other software links to the libraries in dir,
// which is relative to a prefix: lib64 or lib/x86_64-linux-gnu, but not lib/app.
func IsPublicDir(dir string) bool {
	if IsMultiarch(path.Base(dir)) {
		dir = path.Dir(dir)
	}
	return slices.Contains(LibNames, dir)
}

// IsLibraryDir reports whether dir is the public directory of any prefix, or
// the one that libtool builds libraries in.
func IsLibraryDir(dir string) bool {
	name := path.Base(dir)
	return name == ".libs" || IsPublicDir(name) || IsPublicDir(path.Base(path.Dir(dir))+"/"+name)
}

// IsSystemDir reports whether dir is a public directory of / or /usr, where
// loaders search by default. The leading slash is optional.
func IsSystemDir(dir string) bool { return IsPublicDir(belowSystemPrefix(dir)) }

// InSystemDir reports whether a path lies at any depth in such a directory.
func InSystemDir(file string) bool {
	top, _, _ := strings.Cut(belowSystemPrefix(file), "/")
	return IsPublicDir(top)
}

func belowSystemPrefix(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "/"), "usr/")
}
