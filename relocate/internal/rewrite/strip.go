package rewrite

import (
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/objcopy"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// A stripped is what became of one own binary.
type stripped struct {
	content, debug *vfs.Content
	buildID        string
	// dsym is the directory with a Mach-O file's debug information, and dsymWarning what its tool said.
	dsym, dsymWarning string
	// refusal says why a file that has something to strip stays as it is.
	refusal string
}

// Strip replaces own binaries by stripped copies, if that is asked for. It comes
// before Linkage, as strip tools lay out a file anew by what they expect of a linker.
func Strip(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	if !bundle.Request.Strip && !bundle.Request.SplitDebug {
		return nil
	}
	own := lists.Filter(bundle.Placed(), func(b *plan.Binary) bool { return b.Class == manifest.Own })
	slices.SortFunc(own, func(a, b *plan.Binary) int { return cmp.Compare(a.Path, b.Path) })
	results, err := parallel.Map(ctx, own, func(b *plan.Binary) (stripped, error) {
		s, err := stripCopy(ctx, build, b, bundle.Request.SplitDebug)
		if err != nil {
			err = fmt.Errorf("stripping %s: %w", b.Path, err)
		}
		return s, err
	})
	if err != nil {
		return err
	}
	refused := map[string][]string{}
	for i, s := range results {
		if s.content != nil {
			bundle.Tree.Get(own[i].Path).Content = s.content
			bundle.Explain(own[i].Source, plan.ChangedContent, "it is stripped")
		}
		if s.refusal != "" {
			refused[s.refusal] = append(refused[s.refusal], own[i].Path)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(refused)) {
		bundle.SayOfFiles(verify.Warning, code.KeptFile, refused[why], "not stripped: "+why, "")
	}
	return keepDebugFiles(bundle, own, results)
}

func stripCopy(ctx context.Context, build *source.Build, b *plan.Binary, splitDebug bool) (s stripped, err error) {
	if b.ELF == nil {
		return stripMachO(ctx, build, b, splitDebug)
	}
	file, err := build.Root.Open(b.Entry)
	if err != nil {
		return s, err
	}
	defer file.Close()
	sections, err := b.ELF.ReadSectionNames(file)
	if err != nil || !slices.ContainsFunc(sections, isStrippable) {
		return s, err
	}
	if b.ELF.DescribedSize() < b.ELF.Size {
		return stripped{refusal: "that would cut off the data appended to the binary"}, nil
	}
	s.buildID = cmp.Or(b.ELF.SectionBuildID(file, sections), elffile.BuildID(b.ELF.Notes))
	s.content, err = runObjcopy(ctx, build, b, objcopy.Strip)
	if err == nil && splitDebug {
		s.debug, err = runObjcopy(ctx, build, b, objcopy.ExtractDebug)
	}
	return s, err
}

// runObjcopy returns the file that write makes of a binary.
func runObjcopy(ctx context.Context, build *source.Build, b *plan.Binary, write func(context.Context, *arch.Arch, string, string) error) (*vfs.Content, error) {
	scratch, err := build.Scratch.Dir()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(scratch, "strip")
	if err != nil {
		return nil, err
	}
	out := dir + "/out"
	if err := write(ctx, arch.Of(&b.ELF.Header), b.Source, out); err != nil {
		return nil, err
	}
	info, err := os.Stat(out)
	if err != nil {
		return nil, err
	}
	return vfs.HostContent(vfs.Entry{Path: out, Info: info}), nil
}

func isStrippable(s elffile.NamedSection) bool {
	return s.Type == elf.SHT_SYMTAB || strings.HasPrefix(s.Name, ".debug_") || strings.HasPrefix(s.Name, ".zdebug_")
}

// keepDebugFiles names them as debuggers look them up.
func keepDebugFiles(bundle *plan.Bundle, own []*plan.Binary, results []stripped) error {
	var unidentified []string
	for i, s := range results {
		if s.dsym != "" {
			if err := keepDSYM(bundle, own[i], s); err != nil {
				return err
			}
		}
		if s.debug == nil {
			continue
		}
		name := own[i].Path
		if id := s.buildID; id != "" {
			name = ".build-id/" + id[:2] + "/" + id[2:]
		} else {
			unidentified = append(unidentified, name)
		}
		bundle.Debug = cmp.Or(bundle.Debug, vfs.NewTree())
		if err := bundle.Debug.Put(name+".debug", &vfs.Node{Mode: 0o644, Content: s.debug}); err != nil {
			return err
		}
	}
	if len(unidentified) > 0 {
		bundle.SayOfFiles(verify.Warning, code.NoBuildID, unidentified,
			"without a build ID, so a debugger will not find the debug information by itself; it is kept as "+unidentified[0]+".debug", "link with -Wl,--build-id")
	}
	if bundle.Request.SplitDebug && bundle.Debug == nil {
		bundle.Warn(code.KeptFile, "no debug information was found to split off", "build with -g, and do not strip in the build")
	}
	return nil
}
