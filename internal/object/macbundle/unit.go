// Package macbundle reads the directories that macOS treats as one piece of code:
// apps, frameworks, plug-ins and helpers. Apple calls them bundles. Here they are
// units, as a bundle is what this project writes.
//
// A unit is signed through its main program. That signature holds the hashes of
// Info.plist and of _CodeSignature/CodeResources, the seal. The seal in turn lists
// every other file: data by its hash, and nested code by the hash of its signature.
// So a change to any file has to be signed from the inside out.
//
// The rules follow bundlediskrep.cpp, resources.cpp and StaticCode.cpp of Apple's
// Security framework. Paths are absolute in a [vfs.Root], and hold no links.
package macbundle

import (
	"cmp"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// SignatureDir is the directory of a unit's Base that holds its seal.
const SignatureDir = "_CodeSignature"

// Unit is an app, a framework or the like.
type Unit struct {
	Dir string
	// Base is where the names in its seal start: Contents, or a framework's current version.
	Base      string
	InfoPlist string
	// Program is its main program or library. It is empty if there is none.
	Program    string
	Identifier string

	root *vfs.Root
	// unreadable says why Info.plist is of no use.
	unreadable error
}

// Seal returns the path of the unit's CodeResources, which need not exist.
func (u *Unit) Seal() string { return path.Join(u.Base, SignatureDir, "CodeResources") }

// HasContents reports whether the unit is laid out as an app is, and not as a framework.
func (u *Unit) HasContents() bool { return u.Base == path.Join(u.Dir, "Contents") }

// At returns the unit that a directory is, or nil.
func At(root *vfs.Root, dir string) *Unit {
	if path.Ext(dir) == ".dSYM" {
		return nil
	}
	u := &Unit{Dir: dir, Base: path.Join(dir, "Contents"), root: root}
	u.InfoPlist = path.Join(u.Base, "Info.plist")
	programDir := path.Join(u.Base, "MacOS")
	if root.Real(u.Base) != u.Base {
		u.Base = frameworkBase(root, dir)
		if u.Base == "" {
			return nil
		}
		u.InfoPlist, programDir = path.Join(u.Base, "Resources/Info.plist"), u.Base
		if flat := path.Join(u.Base, "Info.plist"); root.Real(flat) != "" {
			u.InfoPlist = flat
		}
	}
	if root.Real(u.InfoPlist) == "" && root.Real(u.Seal()) == "" {
		return nil
	}
	var info struct{ CFBundleExecutable, CFBundleIdentifier string }
	u.unreadable = readPlist(root, u.InfoPlist, &info)
	u.Identifier = info.CFBundleIdentifier
	name := cmp.Or(info.CFBundleExecutable, strings.TrimSuffix(path.Base(dir), path.Ext(dir)))
	if entry, err := root.Resolve(programDir + "/" + name); err == nil && entry.Info.Mode().IsRegular() && vfs.Contains(u.Base, entry.Path) {
		u.Program = entry.Path
	}
	return u
}

// frameworkBase returns "" for a directory that is no framework, and holds no seal.
func frameworkBase(root *vfs.Root, dir string) string {
	if current := root.Real(dir + "/Versions/Current"); current != "" && vfs.Contains(dir, current) {
		return current
	}
	// An archive that cannot hold links, such as a wheel, has lost Current.
	if versions := root.ReadDir(dir + "/Versions"); len(versions) == 1 && path.Ext(dir) == ".framework" {
		return path.Join(dir, "Versions", versions[0].Name())
	}
	if path.Ext(dir) == ".framework" || path.Ext(dir) == ".bundle" {
		return dir
	}
	return ""
}

// Below returns the units in a directory, itself included, each before those that hold it.
func Below(root *vfs.Root, dir string) (units []*Unit) {
	units = inside(root, dir)
	if u := At(root, dir); u != nil {
		units = append(units, u)
	}
	return units
}

func inside(root *vfs.Root, dir string) (units []*Unit) {
	for _, entry := range root.ReadDir(dir) {
		switch inner := path.Join(dir, entry.Name()); {
		case !entry.IsDir():
		case path.Ext(inner) == "":
			units = append(units, inside(root, inner)...)
		default:
			units = append(units, Below(root, inner)...)
		}
	}
	return units
}

// AppOf returns the outermost app or plug-in that a path lies in, or "". It goes by
// the path alone. A helper inside a framework belongs to that framework.
func AppOf(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts[:len(parts)-1] {
		switch ext := path.Ext(part); {
		case ext == ".framework" || ext == ".dSYM":
			return ""
		case ext != "" && parts[i+1] == "Contents":
			return strings.Join(parts[:i+1], "/")
		}
	}
	return ""
}
