package install

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// ConflictError is a refusal that Options.Force overrides.
type ConflictError struct {
	Summary  string
	Findings []verify.Finding
}

const filesInTheWay = "files are in the way"

func (e *ConflictError) Error() string {
	var lines []string
	for _, f := range e.Findings {
		lines = append(lines, f.Verbose())
	}
	return strings.Join(lines, "\n")
}

// conflicts holds the files that are in the way, by the bundle that they belong
// to. Nobody's have an empty owner.
type conflicts map[string][]string

func (c conflicts) findings(dir string) (findings []verify.Finding) {
	for _, owner := range slices.Sorted(maps.Keys(c)) {
		files, whose := c[owner], owner+"'s"
		if owner == "" {
			whose = "no bundle's"
		}
		f := verify.Finding{Code: code.FileConflict, Severity: verify.Error, File: files[0], Fix: conflictFix(files, owner)}
		f.Message = fmt.Sprintf("%s is there already, and is %s", path.Join(dir, files[0]), whose)
		if len(files) > 1 {
			f.Files, f.Message = files, fmt.Sprintf("%d files are in %s already, and are %s", len(files), dir, whose)
		}
		findings = append(findings, f)
	}
	return findings
}

func conflictFix(files []string, owner string) string {
	if slices.ContainsFunc(files, isSharedLibrary) && owner != "" {
		return "add --private-libs, which gives each bundle its own libraries; or replace them with --force"
	}
	var excludes []string
	for _, name := range files {
		top := developmentPath(name)
		if top == "" || owner == "" {
			return "add --force to replace what is there, or use another --prefix"
		}
		if flag := "--exclude " + text.ShellWord(top); !slices.Contains(excludes, flag) {
			excludes = append(excludes, flag)
		}
	}
	return "programs run without these files, so add " + strings.Join(excludes, " ") + "; or replace them with --force"
}

func isSharedLibrary(name string) bool {
	return strings.Contains(path.Base(name)+".", ".so.") || path.Ext(name) == ".dylib"
}

// developmentPath returns what to leave out for a file that only compilers and
// build systems read, or else "".
func developmentPath(name string) string {
	switch {
	case strings.HasPrefix(name, "include/"):
		return "include"
	case path.Ext(name) == ".cmake":
		return path.Dir(name)
	case path.Ext(name) == ".pc" || path.Ext(name) == ".a":
		return name
	}
	return ""
}
