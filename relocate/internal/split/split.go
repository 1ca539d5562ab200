// Package split is the pass that says which package holds each file.
//
// A part takes the files that its globs match. A library follows the binaries
// that need it if they are all in one part. All else stays in the main package,
// which must never need a file of a part.
package split

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

const mainPart = ""

// Assign sets the Part of every file in the tree.
func Assign(_ context.Context, _ *source.Build, bundle *plan.Bundle) error {
	if len(bundle.Request.Packages) == 0 || bundle.Request.Installing {
		return nil
	}
	s := &splitter{Bundle: bundle, parts: map[string]string{}}
	s.matchGlobs()
	s.followNeeds()
	s.followLicenses()
	s.takeDevFiles()
	s.followLinks()
	for name, part := range s.parts {
		bundle.Tree.SetPart(name, part)
	}
	bundle.Report.Add(s.brokenNeeds()...)
	return nil
}

type splitter struct {
	*plan.Bundle
	// parts holds the part of each file that has one, by its path.
	parts map[string]string
}

// matchGlobs gives each file to the first part that names it, or a directory
// above it. A link to a binary stands for that binary.
func (s *splitter) matchGlobs() {
	isBinary := map[string]bool{}
	for _, b := range s.Binaries {
		isBinary[b.Path] = true
	}
	for _, part := range s.Request.Packages {
		for _, pattern := range part.Files {
			matched := false
			for file := range s.Tree.Files() {
				if file.Path == s.Record.Path() || !matches(pattern, file.Path) {
					continue
				}
				matched = true
				s.claim(file.Path, part.Name)
				if real := s.Tree.Real(file.Path); isBinary[real] && part.Name != manifest.DevPart {
					s.claim(real, part.Name)
				}
			}
			if !matched {
				s.Report.Add(verify.Finding{
					Code: code.UnusedPattern, Severity: verify.Warning, Message: "the glob " + pattern + " of the part " + part.Name + " matches no file",
					Fix: "a glob matches a file's name, or its path in the tree; `bundle plan -v` lists those",
				})
			}
		}
	}
}

func (s *splitter) claim(name, part string) {
	if s.parts[name] == mainPart {
		s.parts[name] = part
	}
}

func matches(pattern, name string) bool {
	if doublestar.MatchUnvalidated(pattern, path.Base(name)) {
		return true
	}
	for ; name != "."; name = path.Dir(name) {
		if doublestar.MatchUnvalidated(strings.TrimSuffix(pattern, "/"), name) {
			return true
		}
	}
	return false
}

// followLicenses moves a licence text with the libraries that it covers.
func (s *splitter) followLicenses() {
	users := map[string][]string{}
	for _, library := range s.Libraries {
		if library.Origin == nil {
			continue
		}
		for _, text := range library.Origin.LicenseFiles {
			users[text] = append(users[text], s.parts[library.Path])
		}
	}
	for text, parts := range users {
		if len(slices.Compact(parts)) == 1 {
			s.claim(text, parts[0])
		}
	}
}

func (s *splitter) takeDevFiles() {
	if !slices.ContainsFunc(s.Request.Packages, func(p manifest.Part) bool { return p.Name == manifest.DevPart }) {
		return
	}
	loadedNames := map[string]bool{}
	libraries := map[string]*plan.Binary{}
	for _, b := range s.Binaries {
		loadedNames[b.Soname()] = true
		for _, need := range b.Needs {
			loadedNames[path.Base(need.Written)] = true
		}
		if b.IsPublic() && b.Plugin == nil && s.parts[b.Path] == mainPart {
			libraries[b.Path] = b
		}
	}
	for file, node := range s.Tree.Files() {
		name := path.Base(file.Path)
		isLinkName := node.IsLink() && isUnversioned(name) && !loadedNames[name] && libraries[s.Tree.Real(file.Path)] != nil
		if isLinkName || s.isForBuilding(file) {
			s.claim(file.Path, manifest.DevPart)
		}
	}
}

func isUnversioned(name string) bool { return path.Ext(name) == ".so" || path.Ext(name) == ".dylib" }

// isForBuilding leaves out the look-alikes that programs read: libtool's files
// beside modules, and whatever lies in the bundle's private directory.
func (s *splitter) isForBuilding(file *plan.File) bool {
	if path.Ext(file.Path) == ".la" {
		return rules.IsPublicDir(path.Dir(file.Path))
	}
	isPrivate := strings.HasPrefix(file.Path, s.Request.PrivateDir()+"/") && path.Ext(file.Path) != ".cmake"
	return file.Role == plan.RoleDev && !isPrivate
}

// followLinks keeps a link out of the main package if its target is not there.
func (s *splitter) followLinks() {
	for file, node := range s.Tree.Files() {
		if !node.IsLink() {
			continue
		}
		next := s.Tree.Destination(path.Join(path.Dir(file.Path), node.Link))
		s.claim(file.Path, s.parts[s.Tree.Real(file.Path)])
		s.claim(file.Path, s.parts[next])
	}
}
