package dyld

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/object/machofile"
)

func TestFaultsByReleaseAndSDK(t *testing.T) {
	const program, library = machofile.Program, machofile.Library
	version := func(text string) machofile.Version {
		v, _ := machofile.ParseVersion(text)
		return v
	}
	for _, c := range []struct {
		fault        fault
		kind         machofile.Kind
		sdk, release string
		want         string
	}{
		{duplicateRPath, library, "15.4", "15.4", "15.4 true"},
		{duplicateRPath, library, "15.4", "15.3", "15.4 false"},
		{duplicateRPath, library, "15.4", "26", "0.0 false"},
		{duplicateRPath, library, "15.4", "", "15.4 true"},
		{duplicateRPath, program, "15.4", "", "0.0 false"},
		{duplicateRPath, program, "26", "26.1", "26.1 true"},
		{duplicateRPath, library, "11", "", "0.0 false"},
		{duplicateDylib, library, "15", "15.4", "15.4 true"},
		{writableDataConst, program, "15.4", "15.4", "26.0 false"},
		{writableDataConst, program, "15.4", "26", "26.0 true"},
		{writableDataConst, library, "14", "26", "0.0 false"},
		{noUUID, program, "15", "26", "0.0 false"},
		{noDylibs, library, "15.4", "26", "26.0 true"},
		{restrictedExecutablePath, library, "11", "14", "14.0 true"},
		{restrictedLoaderRPath, program, "11", "14", "14.0 true"},
		{restrictedLoaderPath, program, "11", "11", "11.0 true"},
		{restrictedLoaderPath, program, "11", "12", "0.0 false"},
	} {
		p := &Process{System: &System{Release: version(c.release)}, Release: version(cmp.Or(c.release, "11"))}
		image := &Image{Slice: &machofile.Slice{Kind: c.kind, Builds: []machofile.Build{{Platform: types.Platform_macOS, SDK: version(c.sdk)}}}}
		first, fatal := p.refusedFrom(c.fault, image)
		equal(t, fmt.Sprint(c), fmt.Sprint(first, fatal), c.want)
	}
}

func TestArchitecturesByRelease(t *testing.T) {
	for release, want := range map[string]string{"": "i386 x86_64 arm64", "10.14": "i386 x86_64", "10.15": "x86_64", "11": "x86_64 arm64"} {
		system := new(System)
		onRelease(release)(system)
		runs := lists.Filter([]string{"i386", "x86_64", "arm64", "cpu0x12.0"}, func(arch string) bool { return system.Runs(machofile.Arch(arch)) })
		equal(t, "macOS "+release, strings.Join(runs, " "), want)
	}
}
