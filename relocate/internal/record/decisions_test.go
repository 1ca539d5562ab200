package record

import (
	"slices"
	"testing"

	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

func TestDeclaredLibraryIsOptionalOnlyForPlugins(t *testing.T) {
	for _, c := range []struct {
		name                   string
		byPlugin, weak, insist bool
		wantOptional           bool
	}{
		{name: "a program needs it"},
		{name: "a program can do without it", weak: true, wantOptional: true},
		{name: "only a plugin needs it", byPlugin: true, wantOptional: true},
		{name: "the user requires it", byPlugin: true, insist: true},
	} {
		declared := &plan.Library{Name: "libd.so", Class: manifest.Declared, Required: c.insist}
		user := &plan.Binary{File: plan.File{Role: plan.RoleProgram}, Class: manifest.Own, ELF: &ldso.Object{File: new(elffile.File)}}
		user.ELF.Imports = []elffile.Import{{Key: elffile.NewKey("f"), Version: "V1", VersionFile: "libd.so"}, {Key: elffile.NewKey("g")}}
		user.Needs = []*plan.Need{{Written: "libd.so", Library: declared, Optional: c.weak}}
		if c.byPlugin {
			user.Plugin = new(plan.Plugin)
		}
		bundle := plan.New(new(plan.Request))
		bundle.Binaries, bundle.Needed = []*plan.Binary{user}, []*plan.Library{declared}
		got := decisions(bundle, origins{})
		if len(got) != 1 || got[0].Optional != c.wantOptional || !slices.Equal(got[0].Symbols, []string{"f@V1"}) {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}
