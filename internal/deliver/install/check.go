package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// check verifies a bundle as it would lie in the prefix, once the named files
// are gone from there.
func (p *Prefix) check(ctx context.Context, b *Bundle, options Options, gone []string) (*verify.Report, error) {
	tree := withoutFiles{b.files, vfs.NewTree()}
	for _, name := range gone {
		if err := tree.gone.Put(name, vfs.NewLink("/.removed")); err != nil {
			return nil, err
		}
	}
	// The programs are to run in any shell, not only in this one.
	report, err := verify.Check(ctx, tree, verify.Options{CleanEnvironment: true, Prefix: p.Dir, Strict: options.Strict, AssumeDriver: options.AssumeDriver})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(report.Findings, func(f verify.Finding) bool { return f.Code == code.ModifiedFile }); i >= 0 {
		return nil, errors.New("the artifact is damaged: " + report.Findings[i].Message)
	}
	if b.Record.OS != runtime.GOOS && p.DestDir == "" {
		report.Add(verify.Finding{
			Code: code.WrongArchitecture, Severity: verify.Error,
			Message: fmt.Sprintf("%s is for %s, and this host is %s", b.Record.Name, b.Record.OS, runtime.GOOS),
			Fix:     "to stage it for another machine, add --destdir",
		})
	}
	if tied := b.Record.Prefix; tied != "" && tied != p.Dir {
		report.Add(verify.Finding{
			Code: code.PrivilegedProgram, Severity: verify.Error,
			Message: fmt.Sprintf("%s has privileged programs, which look for their libraries in %s only", b.Record.Name, tied),
			Fix:     fmt.Sprintf("install it with --prefix %s, or pack it with --prefix %s", text.ShellWord(tied), text.ShellWord(p.Dir)),
		})
	}
	for _, f := range b.Findings {
		// Planning judged the same files, but excused what is left to the target.
		known := slices.ContainsFunc(report.Findings, func(other verify.Finding) bool { return other.Message == f.Message })
		if !known && f.Code != code.Prerequisite {
			report.Add(f)
		}
	}
	return report, nil
}

// withoutFiles is a tree that hides some files of the prefix that it is laid
// over, behind unlisted links that lead nowhere.
type withoutFiles struct {
	*vfs.Tree
	gone *vfs.Tree
}

func (w withoutFiles) holder(name string) *vfs.Tree {
	if node := w.gone.Get(name); node != nil && node.IsLink() && w.Get(name) == nil {
		return w.gone
	}
	return w.Tree
}

func (w withoutFiles) Lstat(name string) (fs.FileInfo, error) { return w.holder(name).Lstat(name) }
func (w withoutFiles) ReadLink(name string) (string, error)   { return w.holder(name).ReadLink(name) }
