package verify

// Checks of the subject's files as files, with no process around them.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

func checkModes(d *deployment) (problems []*problem) {
	for _, m := range d.Binaries {
		if m.IsProgram() && m.Mode&0o111 == 0 {
			problems = append(problems, &problem{code: code.NotExecutable, severity: Warning, file: d.Label(m.Name),
				message: "a program lacks permission to be executed", fix: "chmod +x"})
		}
	}
	return problems
}

func checkStaticPrograms(d *deployment) (problems []*problem) {
	for _, m := range d.Binaries {
		if m.ELF == nil || m.ELF.Kind != elffile.Static || d.Target.IsBare() {
			continue
		}
		if !d.runsArchitecture() {
			p := d.wrongArchitecture()
			p.file = d.Label(m.Name)
			problems = append(problems, &p)
		}
	}
	return problems
}

// checkLinks finds broken links, on a target all of whose files are at hand.
func checkLinks(d *deployment) (problems []*problem) {
	if !d.Target.IsHost() && (d.View.Basis != target.Files || d.Target.IsBare()) {
		return nil
	}
	for _, link := range d.Links {
		if bundle, _ := d.Recorded(link); d.root.Real(d.Path(link)) == "" && !d.isPartAlone(bundle) {
			problems = append(problems, &problem{code: code.BrokenLink, severity: Warning, file: d.Label(link), message: "a symbolic link leads nowhere on " + d.where()})
		}
	}
	return problems
}

// checkRecords compares each bundle with its record. A tree that is about to be
// shipped has only just been hashed.
func (r *run) checkRecords(ctx context.Context) (findings []Finding, err error) {
	for _, inventory := range r.inventories {
		for _, bundle := range inventory.Bundles {
			if !bundle.Whole || r.beforeShipping {
				continue
			}
			differences, err := parallel.Map(ctx, bundle.Files, func(file manifest.File) (string, error) {
				return difference(ctx, inventory, inventory.NameOf(bundle, file.Path), file)
			})
			if err != nil {
				return nil, err
			}
			for i, how := range differences {
				if name := inventory.Label(inventory.NameOf(bundle, bundle.Files[i].Path)); how != "" {
					findings = append(findings, Finding{
						Code: code.ModifiedFile, Severity: Error, File: name,
						Message: fmt.Sprintf("%s differs from the record of %s %s: %s", name, bundle.Name, bundle.Version, how),
						Fix:     "unpack or install it again",
					})
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(inventory.Damaged)) {
			label := inventory.Label(name)
			if !slices.ContainsFunc(findings, func(f Finding) bool { return f.File == label }) {
				findings = append(findings, Finding{Code: code.BadLibrary, Severity: Error, File: label, Message: fmt.Sprintf("%s: %v", label, inventory.Damaged[name])})
			}
		}
	}
	return findings, nil
}

// difference says how a file departs from its entry in the record, or "".
func difference(ctx context.Context, inventory *subject.Inventory, name string, want manifest.File) (string, error) {
	info, err := fs.Lstat(inventory.FS, name)
	switch missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR); {
	case want.Config, rules.IndexTool(want.Path) != "":
		return "", nil
	case missing && isDocumentation(want.Path):
		return "", nil // container images tell the package manager to leave these out
	case missing:
		return "it is missing", nil
	case err != nil:
		return "", fmt.Errorf("%s: %w", inventory.Locate(name), vfs.Cause(err))
	case want.Link != "":
		if link, _ := fs.ReadLink(inventory.FS, name); link != want.Link {
			return "it is not a link to " + want.Link, nil
		}
		return "", nil
	case !info.Mode().IsRegular():
		return "it is not a regular file", nil
	case info.Size() != want.Size:
		return fmt.Sprintf("it has %d bytes, not %d", info.Size(), want.Size), nil
	case fs.FileMode(want.Mode)&0o100 != 0 && info.Mode()&0o100 == 0:
		return "it is not executable", nil
	}
	content := vfs.Content{Size: want.Size, Open: func() (vfs.File, error) { return vfs.OpenAt(inventory.FS, name) }}
	digest, err := content.SHA256(ctx)
	if err != nil {
		return "", fmt.Errorf("%s: %w", inventory.Locate(name), vfs.Cause(err))
	}
	if digest != want.SHA256 {
		return "its contents have changed", nil
	}
	return "", nil
}

func isDocumentation(name string) bool {
	return strings.HasPrefix(name, "share/doc/") || strings.HasPrefix(name, "share/man/") ||
		strings.HasPrefix(name, "share/info/") || strings.HasPrefix(name, "share/locale/")
}
