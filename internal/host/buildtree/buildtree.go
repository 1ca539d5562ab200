// Package buildtree knows the habits of CMake, Meson, libtool, cargo and Bazel: how
// to recognise their build trees, and what in them is not a product.
package buildtree

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

const maxFileSize = 16 << 20

// System is a build system.
type System string

// The build systems, named by the entry that marks the top of their tree.
const (
	CMake     System = "CMakeCache.txt"
	Meson     System = "meson-info"
	Autotools System = "config.status"
	Cargo     System = ".fingerprint"
	Bazel     System = "bazel-out" // which lies above its top, bazel-out/CONFIGURATION/bin
)

// At returns the build system whose tree has its top at dir, or "".
func At(root *vfs.Root, dir string) System {
	if path.Base(dir) == "bin" && path.Base(path.Dir(path.Dir(dir))) == string(Bazel) {
		return Bazel
	}
	for _, system := range []System{CMake, Meson, Autotools, Cargo} {
		if root.Real(path.Join(dir, string(system))) != "" {
			return system
		}
	}
	return ""
}

// Above returns the top of the nearest build tree that holds dir, or "".
func Above(root *vfs.Root, dir string) string {
	for ; dir != "/"; dir = path.Dir(dir) {
		if At(root, dir) != "" {
			return dir
		}
	}
	return ""
}

var buildDirName = regexp.MustCompile(`/(_?build(dir|[-_.][^/]*)?|cmake-build-[^/]*|\.libs|target/(debug|release)|conda-bld|bazel-out)(/|$)`)

// LooksLike reports whether an entry of a search path names a build directory,
// which need not exist any more.
func LooksLike(root *vfs.Root, entry string) bool {
	if !path.IsAbs(entry) {
		return false
	}
	if real := root.Real(entry); real != "" {
		return Above(root, real) != ""
	}
	return buildDirName.MatchString(entry)
}

// IsDebrisDir reports whether a directory holds only by-products of a build.
func IsDebrisDir(root *vfs.Root, dir string) bool {
	name := path.Base(dir)
	switch name {
	case "CMakeFiles", "meson-private", "meson-info", "meson-logs", "autom4te.cache", "_CPack_Packages":
		return true
	case "deps", "build", "incremental":
		return At(root, path.Dir(dir)) == Cargo
	}
	if name == "_objs" || strings.HasSuffix(name, ".runfiles") || strings.HasPrefix(name, "_solib_") {
		return At(root, Above(root, dir)) == Bazel
	}
	return name[0] == '.' && name != ".libs" || strings.HasSuffix(name, ".p") || strings.HasSuffix(name, ".dSYM")
}

// LibraryDirs lists the directories among a tree's by-products in which products
// may find their libraries: the output of cargo's build scripts.
func LibraryDirs(root *vfs.Root, top string) (dirs []string) {
	if At(root, top) != Cargo {
		return nil
	}
	for _, entry := range root.ReadDir(top + "/build") {
		dirs = append(dirs, path.Join(top, "build", entry.Name(), "out"))
	}
	return dirs
}

var relinked = regexp.MustCompile(`^lt-|\.so(\.\d+)*[TU]$`)

// IsDebrisFile reports whether a file is a copy that libtool made for itself, or
// the shared form that Bazel builds of every static library.
func IsDebrisFile(root *vfs.Root, file string) bool {
	if stem, shared := strings.CutSuffix(file, ".so"); shared && root.Real(stem+".a") != "" {
		return At(root, Above(root, path.Dir(file))) == Bazel
	}
	return path.Base(path.Dir(file)) == ".libs" && relinked.MatchString(path.Base(file))
}

// Unwrap returns the program behind a libtool wrapper script, or else file.
func Unwrap(root *vfs.Root, file string) string {
	program := path.Join(path.Dir(file), ".libs", path.Base(file))
	if root.Real(program) != "" {
		if script, _ := root.ReadFile(file, maxFileSize); bytes.HasPrefix(script, []byte("#!")) && bytes.Contains(script, []byte("libtool")) {
			return program
		}
	}
	return file
}

// Setting returns a variable of CMake's cache or of config.status, or "".
func Setting(root *vfs.Root, top string, system System, name string) string {
	pattern := `(?m)^` + name + `:\w+=(.*?)\r?$`
	if system == Autotools {
		pattern = `(?m)^S\["` + name + `"\]="(.*)"\r?$`
	}
	data, _ := root.ReadFile(path.Join(top, string(system)), maxFileSize)
	if match := regexp.MustCompile(pattern).FindSubmatch(data); match != nil {
		return string(match[1])
	}
	return ""
}

// Project returns the name and version that a build was configured with. Either
// may be empty.
func Project(root *vfs.Root, top string) (name, version string) {
	switch At(root, top) {
	case CMake:
		return Setting(root, top, CMake, "CMAKE_PROJECT_NAME"), Setting(root, top, CMake, "CMAKE_PROJECT_VERSION")
	case Autotools:
		return Setting(root, top, Autotools, "PACKAGE_TARNAME"), Setting(root, top, Autotools, "PACKAGE_VERSION")
	case Meson:
		var project struct {
			Name    string `json:"descriptive_name"`
			Version string
		}
		data, _ := root.ReadFile(path.Join(top, "meson-info/intro-projectinfo.json"), maxFileSize)
		if json.Unmarshal(data, &project) == nil && project.Version != "undefined" {
			version = project.Version
		}
		return project.Name, version
	}
	return "", ""
}
