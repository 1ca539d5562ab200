package main

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// maxUngroupedFlags is as many flags as a help shows in one list.
const maxUngroupedFlags = 20

// flagGroups orders the flags of a long help. The first group also takes those that no group names.
var flagGroups = []struct {
	title string
	names []string
}{
	{"Common flags", []string{"format", "output", "name", "version", "target", "portable", "test", "prefix", "file"}},
	{"What to take from the build", []string{"from-install", "layout", "exclude", "sysroot", "library-path", "strip", "split-debug"}},
	{"Which libraries to ship", []string{"external", "external-path", "vendor", "self-contained", "private-libs", "force-rpath"}},
	{"Plugins, data and variables", []string{"plugin", "plugin-host", "recipe", "no-recipe", "env"}},
	{"Checks", []string{"strict", "allow-undefined", "gpu", "gpu-driver", "cpu", "test-timeout", "report"}},
	{"Packages, images and signing", []string{"compression", "split", "base", "entrypoint", "sbom", "sign-with"}},
}

// flagsHelp lists a command's own flags, under headings if there are many.
func flagsHelp(flags *pflag.FlagSet) string {
	var unlisted []string
	flags.VisitAll(func(flag *pflag.Flag) { unlisted = append(unlisted, flag.Name) })
	if len(unlisted) <= maxUngroupedFlags {
		return flagSection("Flags", flags, unlisted)
	}
	for _, group := range flagGroups {
		unlisted = slices.DeleteFunc(unlisted, func(name string) bool { return slices.Contains(group.names, name) })
	}
	var sections []string
	for _, group := range flagGroups {
		if section := flagSection(group.title, flags, slices.Concat(group.names, unlisted)); section != "" {
			sections = append(sections, section)
		}
		unlisted = nil
	}
	return strings.Join(sections, "\n\n")
}

func flagSection(title string, flags *pflag.FlagSet, names []string) string {
	section := pflag.NewFlagSet(title, pflag.ContinueOnError)
	section.SortFlags = false
	for _, name := range names {
		if flag := flags.Lookup(name); flag != nil {
			section.AddFlag(flag)
		}
	}
	if !section.HasAvailableFlags() {
		return ""
	}
	return title + ":\n" + strings.TrimRight(section.FlagUsages(), "\n")
}
