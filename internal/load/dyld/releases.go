package dyld

import (
	_ "embed"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/rules"
)

// A fault is something that some releases of macOS refuse a file for.
type fault string

const (
	duplicateRPath           fault = "duplicate-rpath"
	duplicateDylib           fault = "duplicate-dylib"
	writableDataConst        fault = "writable-data-const"
	noUUID                   fault = "no-uuid"
	noDylibs                 fault = "no-dylibs"
	restrictedExecutablePath fault = "restricted-executable-path"
	restrictedLoaderRPath    fault = "restricted-loader-rpath"
	restrictedLoaderPath     fault = "restricted-loader-path"
)

// A releaseRange has no end if Until is zero.
type releaseRange struct{ From, Until machofile.Version }

func (r releaseRange) holds(release machofile.Version) bool {
	return release >= r.From && !r.endsBefore(release)
}

func (r releaseRange) endsBefore(release machofile.Version) bool {
	return r.Until != 0 && release >= r.Until
}

// A fileKind limits a refusal to some files.
type fileKind string

const librariesOnly fileKind = "libraries"

type refusal struct {
	Releases releaseRange `yaml:",inline"`
	SDK      machofile.Version
	Only     fileKind
}

type releaseTable struct {
	Architectures          map[machofile.Arch]releaseRange
	Faults                 map[fault][]refusal
	RestrictedEntitlements []string `yaml:"restricted_entitlements"`
}

//go:embed releases.yaml
var releasesYAML []byte

var releases = sync.OnceValue(func() (table releaseTable) {
	if err := yaml.Unmarshal(releasesYAML, &table); err != nil {
		panic(err) // embedded, and covered by the tests
	}
	return table
})

// refusedFrom returns the first release, from the process's on, that refuses an
// image for a fault, or zero. Without a named release a file is meant for every
// later one too, so any of them makes the fault fatal.
func (p *Process) refusedFrom(f fault, image *Image) (first machofile.Version, fatal bool) {
	build, _ := image.MacOS()
	for _, r := range releases().Faults[f] {
		isExempt := build.SDK < r.SDK || r.Only == librariesOnly && image.Kind == machofile.Program
		if from := max(r.Releases.From, p.Release); !isExempt && r.Releases.holds(from) && (first == 0 || from < first) {
			first = from
		}
	}
	return first, first != 0 && (first == p.Release || p.System.Release == 0)
}

// Runs reports whether the system's release runs an architecture. If none is
// named, any release from 10.9 on counts.
func (s *System) Runs(arch machofile.Arch) bool {
	runsOn, known := releases().Architectures[arch]
	release := s.Release
	if release == 0 && s.SDK != nil {
		release = s.SDK.Version
	}
	return known && (release == 0 || runsOn.holds(release))
}

// SlicesToRun returns the images of a file that are worth loading. A release passes
// over a slice that it cannot run, so that matters only if there is no other.
func (s *System) SlicesToRun(o *Object) []*Image {
	return lists.Prefer(o.Loadable(),
		func(image *Image) bool { return s.Runs(image.Arch) },
		func(image *Image) bool { return s.Release != 0 || releases().Architectures[image.Arch].Until == 0 },
	)
}

// restrictedEntitlements lists those of a signature that need a provisioning profile.
func restrictedEntitlements(signature *machofile.Signature) []string {
	return lists.Filter(signature.EntitlementNames(), func(name string) bool {
		return rules.MatchAny(releases().RestrictedEntitlements, name)
	})
}
