package verify

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/shebang"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// checkScripts finds scripts whose interpreter is not on the target. It looks at
// those that lie among the subject's programs, as users start these by name.
func checkScripts(d *deployment) (problems []*problem) {
	if d.Files != nil || !d.Target.IsHost() && !d.Target.IsBare() && d.View.Basis != target.Files {
		return nil
	}
	dirs, isBinary := []string{"bin"}, map[string]bool{}
	for _, bundle := range d.Bundles {
		if bundle.Whole {
			dirs = lists.AppendNew(dirs, d.NameOf(bundle, "bin"))
		}
	}
	for _, m := range d.Members {
		isBinary[m.Name] = true
		if m.IsProgram() {
			dirs = lists.AppendNew(dirs, path.Dir(m.Name))
		}
	}
	for _, dir := range dirs {
		entries, _ := fs.ReadDir(d.FS, dir)
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if isBinary[name] || !entry.Type().IsRegular() {
				continue
			}
			if missing := d.missingInterpreter(name); missing != "" {
				problems = append(problems, &problem{code: code.MissingInterpreter, cause: missing, severity: Warning, file: d.Label(name),
					message: "the interpreter " + missing + ", which a #! line names, is not on " + d.whereScriptsRun(),
					fix:     "pack the interpreter too, have the package depend on it, or correct the line"})
			}
		}
	}
	return problems
}

func (d *deployment) whereScriptsRun() string {
	if d.Target.IsBare() {
		return "every system, and is not in the bundle"
	}
	return d.where()
}

// missingInterpreter returns what an executable script needs and the target lacks, or "".
func (d *deployment) missingInterpreter(name string) string {
	if info, err := fs.Lstat(d.FS, name); err != nil || info.Mode()&0o111 == 0 {
		return ""
	}
	file, err := vfs.OpenAt(d.FS, name)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, isScript := shebang.Read(file)
	// Without a target, only a path that is peculiar to the build host is known to be wrong.
	isUsual := slices.Contains(rules.SystemProgramDirs, path.Dir(line.Interpreter)) && !strings.HasSuffix(line.Interpreter, "\r")
	switch {
	case !isScript, d.Target.IsBare() && isUsual:
		return ""
	case !path.IsAbs(line.Interpreter) || d.root.Real(line.Interpreter) == "":
		return line.Interpreter
	}
	program := line.ThroughEnv()
	dirs := slices.Concat([]string{d.Path(path.Dir(name)), "/usr/local/bin"}, rules.SystemProgramDirs)
	if path.IsAbs(program) {
		dirs = []string{"/"}
	} else if d.Target.IsHost() {
		dirs = append(dirs, filepath.SplitList(os.Getenv("PATH"))...)
	}
	if slices.ContainsFunc(dirs, func(dir string) bool { return d.root.Real(path.Join(dir, program)) != "" }) {
		return ""
	}
	return program
}
