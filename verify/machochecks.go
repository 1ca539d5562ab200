package verify

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// A macInspection collects the problems of the images of a process from base on.
type macInspection struct {
	*macScene
	*dyld.Process
	base      int
	sightings []*sighting
	// wantsHost is set if symbols are to come from a program, and there is none.
	wantsHost bool
	// damage is a library that could not be read.
	damage error
}

func (m *macScene) inspect(p *dyld.Process, base int) *macInspection {
	in := &macInspection{macScene: m, Process: p, base: base}
	for _, l := range p.Images[base:] {
		if !strings.HasPrefix(l.Real, standInDir+"/") {
			in.checkImports(l, in.checkDylibs(l))
			in.checkDefects(l)
		}
	}
	return in
}

// trouble counts the symbols and libraries that are not known to be there.
func (in *macInspection) trouble() (count int) {
	for _, s := range in.sightings {
		if s.severity == Error || s.code == code.UncheckedSymbols {
			count += max(len(s.imports), 1)
		}
	}
	return count
}

func (in *macInspection) report(l *dyld.Loaded, s sighting) *sighting {
	word := s.word
	s.scene, s.file, s.word = in.scene, in.labelOf(l), func(f *Finding, all []*sighting) {
		for i, link := range l.Chain() {
			if f.Chain = append(f.Chain, path.Base(link.Path)); i == 0 {
				f.Chain[0] = in.labelOf(link)
			}
		}
		word(f, all)
	}
	in.sightings = append(in.sightings, &s)
	return &s
}

// place names what is judged against in a sentence.
func (in *macInspection) place() string {
	if in.dyld.SDK != nil {
		return "the SDK " + in.target.Name
	}
	return fmt.Sprint("macOS ", in.Release)
}

func (in *macInspection) recordOf(l *dyld.Loaded, name string) *manifest.Library {
	if file, inTree := in.NameAt(l.Real); inTree {
		if bundle, _ := in.Recorded(file); bundle != nil {
			return bundle.Library(name)
		}
	}
	return nil
}

// checkDylibs returns the sighting about each need that nothing met.
func (in *macInspection) checkDylibs(l *dyld.Loaded) map[*dyld.Need]*sighting {
	absent := map[*dyld.Need]*sighting{}
	for i := range l.Needs {
		switch need := &l.Needs[i]; {
		case need.Provider != nil:
			in.checkProvider(l, need)
		case need.Library == nil:
			absent[need] = in.report(l, in.judgeAbsence(l, need))
		case need.Library.Assumed:
			in.report(l, sighting{code: code.AssumedLibrary, severity: Note, library: need.Path, word: wordAssumed})
		}
	}
	return absent
}

func wordAssumed(f *Finding, all []*sighting) {
	var names []string
	for _, s := range all {
		names = append(names, path.Base(s.library))
	}
	f.Message = "system libraries have no file, so these and their symbols are assumed: " + text.Some(distinct(names), 6)
	f.Library, f.Chain, f.Files, f.Fix = "", nil, nil, "to check them, name an SDK with --target"
}

func (in *macInspection) judgeAbsence(l *dyld.Loaded, need *dyld.Need) sighting {
	name := dyld.LeafName(need.Path)
	s := sighting{code: code.MissingLibrary, key: need.Path, severity: Error, library: need.Path}
	message, fix := need.Path+" is not found", packFix
	recorded := in.recordOf(l, name)
	declared := recorded != nil && recorded.Class == manifest.Declared
	if declared {
		fix = "install it; or pack again with --external-path, or with --vendor"
	}
	if dyld.IsSystemPath(need.Path) {
		message = fmt.Sprintf("%s is not a library of %s", need.Path, in.place())
		fix = "link it weakly, with -weak_library or -weak_framework, and test for it before use"
		if known := need.Search.TooNew; known != nil {
			message += fmt.Sprintf(": it came with %s", known.Since)
		} else if in.dyld.SDK == nil {
			message = need.Path + " is not a known library of macOS"
			fix += "; or, if it is one, check against an SDK with --target"
		}
	}
	for _, skipped := range need.Search.Skipped {
		if skipped.Err != nil && !need.Weak && len(in.Damaged) == 0 {
			in.damage = fmt.Errorf("%s: %w", in.show(skipped.Path), vfs.Cause(skipped.Err))
		}
		message, fix = fmt.Sprintf("%s cannot serve for %s: %s", in.show(skipped.Path), in.Arch, skipped.Reason), "use a build of it for every architecture and platform of its users"
	}
	switch {
	case need.Weak:
		s.code, s.severity, s.word = code.AbsentLibrary, Note, says(message+"; it is linked weakly, so it may be absent", "")
	case declared && in.StandIns != nil:
		s.code, s.severity, s.word = code.Prerequisite, Note, says(message+"; it is declared, so it has to be installed before use", "")
	case declared && recorded.Optional:
		s.code, s.severity, s.word = code.AbsentLibrary, Note, says(message+", so the plugins that need it are disabled", "")
	case declared && in.target.MacOS != nil:
		s.code, s.severity, s.word = code.UnknownLibrary, Warning, says(need.Path+" is declared, and not known to be on "+in.where(), "run `bundle verify` there")
	default:
		s.word = func(f *Finding, _ []*sighting) {
			f.Message, f.Fix = message, fix
			for _, place := range need.Search.Describe(l, in.labelOf) {
				if !strings.HasPrefix(place, "skipped ") {
					f.Searched = append(f.Searched, place)
				}
			}
			if own := in.inTree[name]; own != "" && len(need.Search.Skipped) == 0 {
				f.Nearby = []string{in.Label(own) + " is in a directory that dyld does not search"}
			}
		}
	}
	return s
}

func (in *macInspection) checkProvider(l *dyld.Loaded, need *dyld.Need) {
	name, provider := dyld.LeafName(need.Path), need.Provider
	if need.Search.Via == dyld.ViaPath && !path.IsAbs(need.Path) && !strings.HasPrefix(need.Path, "@") {
		in.report(l, sighting{code: code.WorkingDirectory, key: need.Path, severity: Warning, library: name, word: says(
			need.Path+" is found only from this working directory", packFix)})
	}
	if has, outdated := need.Outdated(); outdated {
		in.report(l, sighting{code: code.LibraryTooOld, key: provider.Real, severity: Warning, library: name, word: says(
			fmt.Sprintf("%s has compatibility version %s, below the %s that it was linked against; macOS 11 and earlier refuse that", in.labelOf(provider), has, need.Compatibility),
			"use the library that it was built with")})
	}
	if own := in.inTree[name]; own != "" && in.Files == nil && in.owns(l) && !in.owns(provider) {
		in.report(l, sighting{code: code.OutsideTree, key: name, severity: Warning, library: name, word: says(
			fmt.Sprintf("%s is loaded from %s, not from the tree's own %s", name, in.labelOf(provider), in.Label(own)), packFix)})
	}
	var constraints []manifest.Constraint
	if recorded := in.recordOf(l, name); recorded != nil {
		constraints = append(constraints, recorded.Constraint)
	}
	for _, external := range in.External {
		if matched, _ := path.Match(external.Name, path.Base(name)); matched {
			in.usedPatterns.add(external.Name)
			constraints = append(constraints, external.Version)
		}
	}
	for _, constraint := range constraints {
		if version := provider.ID.Current.String(); !constraint.Allows(version) {
			in.report(l, sighting{code: code.VersionConstraint, key: name, severity: Error, library: name, word: says(
				fmt.Sprintf("%s has the current version %s, and must be %s", in.labelOf(provider), version, constraint), "install a release that is")})
		}
	}
}

var defectAdvice = map[dyld.DefectKind]struct {
	code Code
	fix  string
}{
	dyld.Unsigned:       {code.BadSignature, "sign it: codesign -s - FILE"},
	dyld.BadSignature:   {code.BadSignature, "if the change was meant, sign it again: codesign -f -s - FILE"},
	dyld.Untrusted:      {code.BadSignature, "sign the program and its libraries with one identity"},
	dyld.DuplicateRPath: {code.DuplicatePath, "any edit by `bundle patch` or `bundle pack` drops the repeat"},
	dyld.DuplicateDylib: {code.DuplicatePath, "link it again, naming each library once"},
	dyld.WrongPlatform:  {code.WrongArchitecture, "build it for macOS"},
	dyld.NewerOS:        {code.MinimumOS, "build it with a lower -mmacosx-version-min"},
	dyld.Incomplete:     {code.BadLibrary, "link it again"},
	dyld.Unmodelled:     {code.UncheckedSymbols, ""},
}

func (in *macInspection) checkDefects(l *dyld.Loaded) {
	for _, defect := range in.Defects(l) {
		advice := defectAdvice[defect.Kind]
		s := sighting{code: advice.code, key: fmt.Sprint(l.Real, defect.Kind), severity: Warning}
		switch defect.Kind {
		case dyld.Untrusted:
			// What is packed is often signed for release afterwards.
			defect.Fatal = defect.Fatal && in.StandIns == nil
		case dyld.NewerOS:
			defect.Fatal = in.dyld.Release != 0
		}
		if defect.Fatal {
			s.severity = Error
		}
		label := in.labelOf(l)
		s.word = says(fmt.Sprintf("%s (%s): %s", label, in.Arch, defect.Detail), strings.Replace(advice.fix, "FILE", text.ShellWord(label), 1))
		in.report(l, s)
	}
}

// addMacFloor adds the oldest macOS that all slices of the subjects claim to run on.
func (r *run) addMacFloor(report *Report) {
	floor := Requirement{Name: "macOS"}
	for _, inventory := range r.inventories {
		for _, member := range inventory.MachO {
			for _, slice := range member.Slices {
				build, _ := slice.MacOS()
				switch order := rules.CompareNumbers(build.MinOS.String(), cmp.Or(floor.Version, "0.0")); {
				case order > 0:
					floor.Version, floor.Files = build.MinOS.String(), []string{inventory.Label(member.Name)}
				case order == 0:
					floor.Files = append(floor.Files, inventory.Label(member.Name))
				}
			}
		}
	}
	if floor.Files = distinct(floor.Files); floor.Version != "" {
		report.Floor = append(report.Floor, floor)
	}
}
