package relocate

import (
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/objcopy"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// A stripping is what became of one own binary.
type stripping struct {
	*binary
	stripped, debug *vfs.Content
	buildID         string
	// refusal says why a file that has something to strip stays as it is.
	refusal string
}

// strip replaces own binaries by stripped copies. It comes before patch, as
// strip tools lay out a file anew by what they expect of a linker.
func strip(ctx context.Context, j *job, tree *layout, c *closure) error {
	if !j.Strip && !j.SplitDebug {
		return nil
	}
	own := ownBinaries(c)
	results, err := parallel.Map(ctx, own, func(b *binary) (stripping, error) {
		s, err := j.stripCopy(ctx, b)
		if err != nil {
			err = fmt.Errorf("stripping %s: %w", b.dest, err)
		}
		return s, err
	})
	if err != nil {
		return err
	}
	refused := map[string][]string{}
	var refusals []string
	for _, s := range results {
		if s.stripped != nil {
			tree.Get(s.dest).Content = s.stripped
		}
		if s.refusal != "" {
			refusals, refused[s.refusal] = appendNew(refusals, s.refusal), append(refused[s.refusal], s.dest)
		}
	}
	for _, why := range refusals {
		j.sayOfFiles(verify.Warning, code.KeptFile, refused[why], "not stripped: "+why, "")
	}
	return j.keepDebugFiles(results)
}

// ownBinaries lists one binary for each place that holds an own one.
func ownBinaries(c *closure) []*binary {
	own := slices.DeleteFunc(slices.Clone(c.binaries), func(b *binary) bool { return b.class != manifest.Own })
	slices.SortStableFunc(own, func(a, b *binary) int { return cmp.Compare(a.dest, b.dest) })
	return slices.CompactFunc(own, func(a, b *binary) bool { return a.dest == b.dest })
}

// sayOfFiles leaves a finding that the files are in some state.
func (j *job) sayOfFiles(severity verify.Severity, code verify.Code, files []string, state, fix string) {
	f := verify.Finding{Code: code, Severity: severity, File: files[0], Message: files[0] + " is " + state, Fix: fix}
	if len(files) > 1 {
		f.Files, f.Message = files, text.Count(len(files), "file")+" are "+state
	}
	j.findings = append(j.findings, f)
}

func (j *job) stripCopy(ctx context.Context, b *binary) (s stripping, err error) {
	if s.binary = b; b.object == nil {
		s.refusal = "only ELF files can be"
		return s, nil
	}
	file, err := j.root.Open(b.source)
	if err != nil {
		return s, err
	}
	defer file.Close()
	sections, err := readSections(b.object.File, file)
	if err != nil || !slices.ContainsFunc(sections, isStrippable) {
		return s, err
	}
	if describedSize(b.object.File) < b.object.Size {
		s.refusal = "that would cut off the data appended to the binary"
		return s, nil
	}
	s.buildID = cmp.Or(sectionBuildID(b.object.File, file, sections), buildID(b.object.Notes))
	dir, err := j.scratch.dir()
	if err == nil {
		dir, err = os.MkdirTemp(dir, "strip")
	}
	if err != nil {
		return s, err
	}
	produce := func(write func(context.Context, *arch.Arch, string, string) error, out string) (*vfs.Content, error) {
		if err := write(ctx, arch.Of(&b.object.Header), b.source.Path, out); err != nil {
			return nil, err
		}
		info, err := os.Stat(out)
		if err != nil {
			return nil, err
		}
		return vfs.HostContent(vfs.Entry{Path: out, Info: info}), nil
	}
	if s.stripped, err = produce(objcopy.Strip, dir+"/stripped"); err == nil && j.SplitDebug {
		s.debug, err = produce(objcopy.ExtractDebug, dir+"/debug")
	}
	return s, err
}

func isStrippable(s namedSection) bool {
	return s.Type == elf.SHT_SYMTAB || strings.HasPrefix(s.name, ".debug_") || strings.HasPrefix(s.name, ".zdebug_")
}

// keepDebugFiles names them as debuggers look them up.
func (j *job) keepDebugFiles(results []stripping) error {
	var unidentified []string
	for _, s := range results {
		if s.debug == nil {
			continue
		}
		name := s.dest
		if id := s.buildID; id != "" {
			name = ".build-id/" + id[:2] + "/" + id[2:]
		} else {
			unidentified = append(unidentified, s.dest)
		}
		j.debug = cmp.Or(j.debug, vfs.NewTree())
		if err := j.debug.Put(name+".debug", &vfs.Node{Mode: 0o644, Content: s.debug}); err != nil {
			return err
		}
	}
	if len(unidentified) > 0 {
		j.sayOfFiles(verify.Warning, code.NoBuildID, unidentified,
			"without a build ID, so a debugger will not find the debug information by itself; it is kept as "+unidentified[0]+".debug", "link with -Wl,--build-id")
	}
	if j.SplitDebug && j.debug == nil {
		j.say(verify.Warning, code.KeptFile, "no debug information was found to split off", "build with -g, and do not strip in the build")
	}
	return nil
}
