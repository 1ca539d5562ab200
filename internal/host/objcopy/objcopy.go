// Package objcopy strips ELF and Mach-O files with whichever outside tool can.
package objcopy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/host/tool"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
)

// Strip writes a copy of a file without its debug information and symbol table.
func Strip(ctx context.Context, a *arch.Arch, in, out string) error {
	if strip := fromEnvironment("STRIP"); strip != nil {
		return run(ctx, a, out, append(strip, "--strip-unneeded", "-o", out, in))
	}
	return copyWith(ctx, a, "--strip-unneeded", in, out)
}

// ExtractDebug writes what Strip removes.
func ExtractDebug(ctx context.Context, a *arch.Arch, in, out string) error {
	return copyWith(ctx, a, "--only-keep-debug", in, out)
}

func copyWith(ctx context.Context, a *arch.Arch, flag, in, out string) error {
	if chosen := fromEnvironment("OBJCOPY"); chosen != nil {
		return run(ctx, a, out, append(chosen, flag, in, out))
	}
	errs := []error{fmt.Errorf("no objcopy here fits this %s file; install binutils for %s or llvm, or name one in OBJCOPY", a.Name, a.Triplet)}
	for _, name := range installed(a) {
		err := run(ctx, a, out, []string{name, flag, in, out})
		if err == nil || ctx.Err() != nil {
			return err
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// fromEnvironment reads a tool's name, which as for make may come with arguments.
func fromEnvironment(variable string) []string {
	value := strings.TrimSpace(os.Getenv(variable))
	if value == "" {
		return nil
	}
	if _, err := exec.LookPath(value); err == nil {
		return []string{value}
	}
	return strings.Fields(value)
}

// installed lists the tools to try.
func installed(a *arch.Arch) []string {
	return lists.Filter(append([]string{a.Triplet + "-objcopy", "objcopy"}, withVersions("llvm-objcopy")...), isInstalled)
}

func isInstalled(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

// withVersions adds to a name those that Debian's LLVM has, which end in a version.
func withVersions(name string) []string {
	names := []string{name}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		versioned, _ := filepath.Glob(filepath.Join(dir, name+"-[0-9]*"))
		for _, file := range versioned {
			if !slices.Contains(names, filepath.Base(file)) {
				names = append(names, filepath.Base(file))
			}
		}
	}
	return names
}

// run checks the result, as GNU objcopy may copy a file of an architecture that
// it does not know, and drop its machine number.
func run(ctx context.Context, a *arch.Arch, out string, command []string) error {
	if _, err := tool.Run(ctx, nil, command...); err != nil {
		return err
	}
	file, err := os.Open(out)
	if err != nil {
		return fmt.Errorf("%s wrote no file", command[0])
	}
	defer file.Close()
	if header, err := elffile.ReadHeader(file); err != nil || arch.Of(&header) != a {
		return fmt.Errorf("%s does not fit %s: what it wrote is no such file", command[0], a.Name)
	}
	return nil
}
