package objcopy

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/host/tool"
)

// StripMachO writes a copy of a Mach-O file without its debug map and local
// symbols. What dyld binds stays. The copy has to be signed again.
func StripMachO(ctx context.Context, in, out string) error {
	names := withVersions("llvm-strip")
	if runtime.GOOS == "darwin" { // elsewhere, strip is GNU's
		names = slices.Insert(names, 0, "strip")
	}
	command, err := choose("STRIP", names)
	if err != nil {
		return err
	}
	_, err = tool.Run(ctx, nil, append(command, "-S", "-x", "-o", out, in)...)
	return err
}

// ExtractDSYM writes the directory in which debuggers look for a Mach-O file's debug
// information. That is gathered from the object files, which have to be where they were linked.
func ExtractDSYM(ctx context.Context, in, out string) (warnings string, _ error) {
	command, err := choose("DSYMUTIL", withVersions("dsymutil"))
	if err != nil {
		return "", err
	}
	env, err := withLipo(filepath.Dir(out))
	if err != nil {
		return "", err
	}
	output, err := tool.Run(ctx, env, append(command, "-o", out, in)...)
	first, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	return text.Printable(first), err
}

// withLipo returns an environment in which dsymutil finds lipo, which it runs for
// a fat file. Off a Mac that has another name, and gets a link below dir.
func withLipo(dir string) ([]string, error) {
	names := lists.Filter(withVersions("llvm-lipo"), isInstalled)
	if isInstalled("lipo") || len(names) == 0 {
		return nil, nil
	}
	lipo, err := exec.LookPath(names[0])
	if err != nil {
		return nil, err
	}
	if dir, err = os.MkdirTemp(dir, "tools"); err != nil {
		return nil, err
	}
	return append(os.Environ(), "PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+dir), os.Symlink(lipo, filepath.Join(dir, "lipo"))
}

// choose returns the tool that a variable names, or else the first that is installed.
func choose(variable string, names []string) ([]string, error) {
	if chosen := fromEnvironment(variable); chosen != nil {
		return chosen, nil
	}
	if i := slices.IndexFunc(names, isInstalled); i >= 0 {
		return []string{names[i]}, nil
	}
	return nil, fmt.Errorf("a Mach-O file needs %s; install llvm or Xcode's tools, or name one in %s", names[0], variable)
}
