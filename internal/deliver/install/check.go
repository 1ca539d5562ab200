package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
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
	tree := layeredTree{b.files, vfs.NewTree()}
	for _, name := range gone {
		if err := tree.unlisted.Put(name, removedFile); err != nil {
			return nil, err
		}
	}
	// The programs are to run in any shell, not only in this one.
	report, err := verify.Check(ctx, tree, verify.Options{CleanEnvironment: true, Prefix: p.Dir, Strict: options.Strict, AssumeDriver: options.AssumeDriver})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(report.Findings, func(f verify.Finding) bool { return f.Code == code.ModifiedFile }); i >= 0 {
		if b.keptAs != "" {
			return nil, fmt.Errorf("%s is damaged: %s; install that version again", path.Join(p.Place(), versionDir(b.Record.Name, b.keptAs)), report.Findings[i].Message)
		}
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

// checkInVersionDir adds to a report the errors that a bundle has only in a
// directory of its own, where a relative path finds no other file of the prefix.
func (p *Prefix) checkInVersionDir(ctx context.Context, b *Bundle, options Options, dir string, report *verify.Report) error {
	tree := vfs.NewTree()
	for name, node := range b.files.All() {
		if err := tree.Put(name, node); err != nil {
			return err
		}
	}
	// The contents have been compared already.
	if err := putRecord(tree, ".", *b.Record, everyFile); err != nil {
		return err
	}
	there, err := verify.Check(ctx, tree, verify.Options{CleanEnvironment: true, Prefix: path.Join(p.Dir, dir), AssumeDriver: options.AssumeDriver})
	if err != nil {
		return err
	}
	for _, f := range newErrors(report, there) {
		f.Fix = "a versioned program does not find the prefix's other files from its own place; name their directory with --external-path, or install without --versioned"
		report.Add(f)
	}
	return nil
}

// removedFile hides a file of the prefix from verification, as it leads nowhere.
var removedFile = vfs.NewLink("/.removed")

// layeredTree is a tree to verify, with further files that are not listed. Those
// are not checked themselves, but a loader finds them in place of the prefix's.
type layeredTree struct {
	*vfs.Tree
	unlisted *vfs.Tree
}

func (l layeredTree) holder(name string) *vfs.Tree {
	if l.Get(name) == nil && l.unlisted.Get(name) != nil {
		return l.unlisted
	}
	return l.Tree
}

func (l layeredTree) Open(name string) (fs.File, error)      { return l.holder(name).Open(name) }
func (l layeredTree) Lstat(name string) (fs.FileInfo, error) { return l.holder(name).Lstat(name) }
func (l layeredTree) ReadLink(name string) (string, error)   { return l.holder(name).ReadLink(name) }
