package stub

// This file models src/choose.c and src/environment.c, and has to be changed with them.

import (
	"path"
	"slices"
	"strings"
)

// Host is what the stub finds out about the system that it starts on.
type Host interface {
	// Glibc reports whether the program's interpreter is a loader of glibc, and its
	// release: the number after "2.", or 0 if it does not say.
	Glibc() (release int, ok bool)
	// Library returns the symbol versions of the library that ld.so.cache names for
	// a soname, or else of the first in dirs that is for this machine.
	Library(soname string, dirs []string) (versions []string, ok bool)
}

// Choice is what a stub decides on one host.
type Choice struct {
	// OwnGlibc is set if the bundle's glibc is used.
	OwnGlibc bool
	// Own lists the libraries of which the bundle's copy is used.
	Own []Library
}

// Choose returns what the stub would decide on a host.
func (c *Config) Choose(host Host) Choice {
	if c.Glibc == nil {
		return Choice{}
	}
	release, isGlibc := host.Glibc()
	choice := Choice{OwnGlibc: !isGlibc || release < c.Glibc.Release}
	for _, library := range c.Libraries {
		if !isGlibc || !library.isServedBy(host, c.Glibc.DefaultDirs) {
			choice.Own = append(choice.Own, library)
		}
	}
	return choice
}

func (l *Library) isServedBy(host Host, dirs []string) bool {
	defined, found := host.Library(l.Soname, dirs)
	return found && !slices.ContainsFunc(l.Versions, func(version string) bool { return !slices.Contains(defined, version) })
}

// Dirs lists the directories of the bundle that only the stub leads the loader to.
func (c *Config) Dirs() (dirs []string) {
	if c.Glibc != nil {
		dirs = append(dirs, c.Glibc.Dir)
	}
	for _, library := range c.Libraries {
		dirs = append(dirs, library.Dir)
	}
	return dirs
}

// Root returns the bundle's root, for the program's path without links.
func (c *Config) Root(program string) string {
	return path.Join(path.Dir(program), strings.Repeat("../", c.Depth))
}

// Getenv returns the value that a program at root sees for a variable that is
// always set, if the user's value is users. An empty value stands for none.
func (c *Config) Getenv(name, root, users string) string {
	i := slices.IndexFunc(c.Variables, func(v Variable) bool { return v.Name == name })
	if i < 0 {
		return users
	}
	value := strings.ReplaceAll(c.Variables[i].Value, RootToken+"/", strings.TrimSuffix(root, "/")+"/")
	value = strings.ReplaceAll(value, RootToken, root)
	switch mode := c.Variables[i].Mode; {
	case users == "" || mode == Override:
		return value
	case mode == IfUnset,
		mode == Prepend && strings.HasPrefix(users+":", value+":"),
		mode == Append && strings.Contains(":"+users+":", ":"+value+":"):
		return users
	case mode == Append:
		return users + ":" + value
	}
	return value + ":" + users
}

// IsSet reports whether a variable is set after a choice, for a user whose locale is not in an archive.
func (v *Variable) IsSet(choice Choice) bool { return v.When == Always || choice.OwnGlibc }

// AddLibraries adds those that the configuration lacks.
func (c *Config) AddLibraries(libraries []Library) {
	for _, library := range libraries {
		if !slices.ContainsFunc(c.Libraries, func(l Library) bool { return l.Dir == library.Dir }) {
			c.Libraries = append(c.Libraries, library)
		}
	}
}
