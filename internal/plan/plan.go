// Package plan describes what is shipped. The passes of relocate build a
// [Bundle], and the formats and the installer read it.
package plan

import (
	"fmt"
	"path"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Bundle is a planned bundle.
type Bundle struct {
	Request *Request
	// OS and Arch are spelled as in the record.
	OS, Arch string
	Inputs   []Input
	// ConfiguredPrefixes lists the prefixes that the inputs' install steps were run for.
	ConfiguredPrefixes []string

	// Tree holds what every format ships, from the prefix.
	Tree *Tree
	// Outside holds, from "/", what is not below the prefix. Only packages ship it.
	Outside *Tree
	// PackageFiles holds, from "/", the contents that are for one package format.
	PackageFiles map[manifest.Format]*Tree
	// Debug holds the debug files that were split off. It may be nil.
	Debug *vfs.Tree

	// Parts holds the main package and then each part, if the bundle is split. The
	// bundle itself remains the whole.
	Parts []*Bundle
	// Image is set if a container image is to be written.
	Image *Image

	// Libraries holds the decision about each soname, in order of name.
	Libraries []Decision
	// Changes lists how the bundle differs from its inputs.
	Changes []Change
	// Recipes lists those that added or changed anything.
	Recipes []Recipe
	// Launches says how the programs that have a stub start.
	Launches []manifest.Launch
	// Record is nil, and Tree empty, if a library was not found.
	Record *manifest.Record
	Report *verify.Report

	// Draft is what the passes hand on to each other. It is nil in a finished plan.
	*Draft
}

// Draft is the part of a plan that holds parsed binaries, and so much memory.
type Draft struct {
	Binaries []*Binary
	// Dropped lists the inputs that are left to the target.
	Dropped []*Binary
	// Needed lists the libraries that the binaries ask for, in order of name.
	Needed []*Library
	// StandIns maps the names of libraries that are not shipped to the build's copies.
	StandIns map[string]string
	// RecipeUses are the recipes that apply, and AppliedRecipes their entries in the record.
	RecipeUses     []*RecipeUse
	AppliedRecipes []manifest.AppliedRecipe
	// Variables lists those that passes want programs to start with.
	Variables []Variable
	// TiedToPrefix is set once a file has been given absolute paths.
	TiedToPrefix bool
	// Findings are added to the report.
	Findings []verify.Finding

	reasons map[reasonKey]string
}

// New returns a bundle without files.
func New(request *Request) *Bundle {
	return &Bundle{
		Request: request, Tree: NewTree(), Outside: NewTree(),
		PackageFiles: map[manifest.Format]*Tree{}, Draft: &Draft{StandIns: map[string]string{}, reasons: map[reasonKey]string{}},
	}
}

// Finish lets go of the draft.
func (b *Bundle) Finish() {
	for _, binary := range b.Binaries {
		binary.ELF, binary.MachO = nil, nil
	}
	for _, library := range b.Needed {
		library.Image = load.Image{}
	}
	b.Draft = nil
}

// Placed lists one binary for each place that holds one. Copies may share a place.
func (d *Draft) Placed() []*Binary {
	seen := map[string]bool{}
	return lists.Filter(d.Binaries, func(b *Binary) bool {
		first := !seen[b.Path]
		seen[b.Path] = true
		return first
	})
}

// Say adds a finding.
func (d *Draft) Say(f verify.Finding) { d.Findings = append(d.Findings, f) }

// Warn adds a warning. fix may be empty.
func (d *Draft) Warn(c verify.Code, message, fix string) {
	d.Say(verify.Finding{Code: c, Severity: verify.Warning, Message: message, Fix: fix})
}

// Note adds a note. fix may be empty.
func (d *Draft) Note(c verify.Code, message, fix string) {
	d.Say(verify.Finding{Code: c, Severity: verify.Note, Message: message, Fix: fix})
}

// SayOfFiles adds a finding that some files are in a state, unless there are none.
func (d *Draft) SayOfFiles(severity verify.Severity, c verify.Code, files []string, state, fix string) {
	if len(files) == 0 {
		return
	}
	f := verify.Finding{Code: c, Severity: severity, File: files[0], Message: files[0] + " is " + state, Fix: fix}
	if len(files) > 1 {
		f.Files, f.Message = files, text.Count(len(files), "file")+" are "+state
	}
	d.Say(f)
}

// Request is the user's manifest with its defaults filled in. It is read-only.
type Request struct {
	manifest.Manifest
	// Installing is set if the tree is to be installed on this host.
	Installing bool
	// FixedPrefix is set if the tree will be used at Prefix and nowhere else.
	FixedPrefix bool
	// PartOf names the main package, in the request for a part.
	PartOf string
}

// PrivateDir holds the libraries that only this bundle is to see.
func (r *Request) PrivateDir() string { return "lib/" + r.Name }

// Input is a file or directory that was packed.
type Input struct {
	Path   string          `json:"path"`
	Layout manifest.Layout `json:"layout,omitempty"` // of a directory
}

// Decision is a library's entry in the record, and what the record leaves out.
// Symbols is filled in for platform libraries too.
type Decision struct {
	manifest.Library
	// Source is the build's copy, if there is one, and Size its size.
	Source string `json:"source,omitempty"`
	Size   int64  `json:"size,omitempty"`
	// Public is set for an own library that other software may link to.
	Public bool `json:"public,omitempty"`
	// Recipe names the recipe whose module it is. NamedPlugin is set if the user asked for it as one.
	Recipe      string `json:"recipe,omitempty"`
	NamedPlugin bool   `json:"named_plugin,omitempty"`
	// Deb, RPM, APK and ArchLinux are the packages that the manifest names for a declared library.
	Deb       string `json:"deb,omitempty"`
	RPM       string `json:"rpm,omitempty"`
	APK       string `json:"apk,omitempty"`
	ArchLinux string `json:"archlinux,omitempty"`
}

// Installed returns the files that a package of a format installs, from "/": the
// tree at its prefix, and the contents that only packages hold.
func (b *Bundle) Installed(format manifest.Format) (*vfs.Tree, error) {
	root := vfs.NewTree()
	for _, part := range []*Tree{b.Tree, b.Outside, b.PackageFiles[format]} {
		if part == nil {
			continue
		}
		for name, node := range part.All() {
			if part == b.Tree {
				name = vfs.Name(path.Join(b.Request.Prefix, name))
			}
			switch earlier := root.Get(name); {
			case earlier != nil && (!earlier.Mode.IsDir() || !node.Mode.IsDir()):
				return nil, fmt.Errorf("two files of the %s want to be /%s", format, name)
			case earlier == nil || node.Listed:
				if err := root.Put(name, node); err != nil {
					return nil, err
				}
			}
		}
	}
	return root, nil
}
