// Package launch is the pass that gives a stub to each program that needs one:
// to set variables, or to run on the bundle's own glibc. It comes after every
// other change to the programs.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/stub"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// A program is one of the bundle's, and how it is to start.
type program struct {
	*plan.Binary
	settings []setting
	// glibc is nil unless the program is portable.
	glibc     *stub.Glibc
	libraries []stub.Library
}

// Check refuses --portable where it cannot work, before a library is looked for.
func Check(_ context.Context, _ *source.Build, bundle *plan.Bundle) error {
	if !bundle.Request.Portable {
		return nil
	}
	for _, b := range lists.Filter(bundle.Binaries, (*plan.Binary).IsDynamic) {
		switch {
		case b.MachO != nil:
			return fmt.Errorf("%s is a macOS binary, and --portable ships glibc; to run on an older macOS, build with a lower MACOSX_DEPLOYMENT_TARGET", b.Source)
		case !b.ELF.CanHaveStub():
			return fmt.Errorf("%s is for %s, and --portable works on amd64 and arm64; build on the oldest system that it is to run on", b.Source, b.System())
		case arch.UsesMusl(&b.ELF.Linkage):
			return fmt.Errorf("%s is linked with musl, and --portable ships glibc; link it with -static, which runs anywhere, or build it against glibc", b.Source)
		}
	}
	return nil
}

// Stubs gives the programs their stubs, and ships what those choose from.
func Stubs(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	var programs []*program
	for _, b := range lists.Filter(bundle.Placed(), (*plan.Binary).IsProgram) {
		programs = append(programs, &program{Binary: b})
	}
	renames, err := assignVariables(bundle, programs)
	if err != nil {
		return err
	}
	if bundle.Request.Portable {
		inGlibc, err := makePortable(ctx, build, bundle, programs)
		if err != nil {
			return err
		}
		renames = append(renames, inGlibc...)
	}
	if err := renameVariables(ctx, bundle, renames); err != nil {
		return err
	}

	programs = lists.Filter(programs, func(p *program) bool { return p.needsStub() || p.earlier() != nil })
	failures, err := parallel.Map(ctx, programs, func(p *program) (failure, _ error) { return p.putStub(bundle.Tree.Get(p.Path)), nil })
	if err != nil {
		return err
	}
	for i, p := range programs {
		if failures[i] == nil {
			bundle.Launches = p.addTo(bundle.Launches)
			bundle.Explain(p.Source, plan.ChangedContent, "it starts through a stub, which sets variables or chooses its glibc")
		} else if err := p.doWithoutStub(bundle, vfs.Cause(failures[i])); err != nil {
			return err
		}
	}
	return nil
}

// earlier returns the stub that the program came with, or nil.
func (p *program) earlier() *stub.Stub {
	if p.ELF == nil {
		return nil
	}
	return p.ELF.Launch
}

func (p *program) needsStub() bool { return p.glibc != nil || len(p.settings) > 0 }

// config returns nil if the program needs no stub.
func (p *program) config() *stub.Config {
	if !p.needsStub() {
		return nil
	}
	config := &stub.Config{Depth: strings.Count(p.Path, "/"), Glibc: p.glibc, Libraries: p.libraries}
	for _, s := range p.settings {
		config.Variables = append(config.Variables, s.Variable)
	}
	return config
}

func (p *program) putStub(node *vfs.Node) (err error) {
	switch {
	case p.MachO != nil:
		return errors.New("it is a macOS binary")
	case !p.ELF.CanHaveStub():
		return fmt.Errorf("it is for %s, and there are stubs for amd64 and arm64", p.System())
	case p.needsStub() && (node.Capabilities != "" || node.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0):
		return errors.New("it is setuid, setgid or has capabilities, and a link to it could then choose its libraries")
	}
	original, err := node.Content.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, original.Close()) }()
	file, err := elfpatch.NewFile(original, node.Size())
	if err != nil {
		return err
	}
	patch, err := file.PatchStub(p.config())
	if err == nil {
		node.Content = node.Content.Edited(patch.Size(), func(r io.ReaderAt) io.ReaderAt { return patch.Apply(r) })
	}
	return err
}

// doWithoutStub fails if the user asked for what the program cannot have.
func (p *program) doWithoutStub(bundle *plan.Bundle, cause error) error {
	switch i := slices.IndexFunc(p.settings, func(s setting) bool { return s.reason == "" }); {
	case p.glibc != nil:
		return fmt.Errorf("%s cannot be made portable: %w; leave it out with --exclude, and pack it apart without --portable", p.Source, cause)
	case i >= 0:
		return fmt.Errorf("%s cannot be given %s: %w; start it from a script that sets the variable, or list the other programs under the variable's programs in bundle.yaml",
			p.Source, p.settings[i].Source, cause)
	case p.earlier() != nil:
		return fmt.Errorf("%s: its stub cannot be replaced: %w", p.Source, cause)
	}
	var names []string
	for _, s := range p.settings {
		names = lists.AppendNew(names, s.Name+"="+s.Value)
	}
	bundle.Warn(code.NoStub, fmt.Sprintf("%s starts without the variables that it may need: %v", p.Path, cause), "start it from a script that sets "+strings.Join(names, " "))
	return nil
}

// addTo enters the program in the launch that describes it.
func (p *program) addTo(launches []manifest.Launch) []manifest.Launch {
	if !p.needsStub() {
		return launches
	}
	launch := manifest.Launch{Programs: []string{p.Path}}
	if p.glibc != nil {
		launch.Glibc = p.glibc.Version()
	}
	for _, s := range p.settings {
		launch.Variables = append(launch.Variables, s.describe())
	}
	for i, other := range launches {
		if other.Glibc == launch.Glibc && reflect.DeepEqual(other.Variables, launch.Variables) {
			launches[i].Programs = append(other.Programs, p.Path)
			return launches
		}
	}
	return append(launches, launch)
}
