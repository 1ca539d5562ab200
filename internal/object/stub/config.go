package stub

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Stub is all that a stub is told.
type Stub struct {
	Config
	Program
}

// Config says how a program is to be started. Its paths are from the bundle's root.
type Config struct {
	// Depth is how many directories lie between the root and the program: 1 for bin/app.
	Depth int
	// Glibc is nil if the program always uses the host's C library.
	Glibc *Glibc
	// Libraries are used where the host has none that serves. They need a Glibc.
	Libraries []Library
	Variables []Variable
}

// Glibc is the bundle's own, which is used where the host's is older.
type Glibc struct {
	// Release is the number after "2.".
	Release int
	// Dir holds all of its libraries, and Loader is the name of one.
	Dir, Loader string
	// DefaultDirs are those that its loader searches after ld.so.cache.
	DefaultDirs []string
}

// Version returns the release as people write it.
func (g *Glibc) Version() string { return fmt.Sprint("2.", g.Release) }

// Library is one that is in a directory of its own, so that it can be chosen alone.
type Library struct {
	Soname, Dir string
	// Versions lists the symbol versions that the host's copy must define.
	Versions []string
}

// Variable is one that the stub sets.
type Variable struct {
	Name string
	// Source is the name under which the user would set it. If that is not Name,
	// the variable is private: it is always set, and Source is left as it is.
	Source string
	// Value may hold [RootToken].
	Value string
	Mode  Mode
	When  Condition
}

// RootToken stands for the bundle's root at run time.
const RootToken = "{root}"

// Mode says what becomes of a value that the user has set.
type Mode byte

// The modes.
const (
	IfUnset  Mode = 'u'
	Override Mode = 'o'
	Prepend  Mode = 'p'
	Append   Mode = 'e'
)

// Condition says at which starts a variable is set.
type Condition byte

// The conditions.
const (
	Always       Condition = 'a'
	WithOwnGlibc Condition = 'g'
	// WithOwnLocale is WithOwnGlibc, unless the user's locale may be in the host's
	// locale archive.
	WithOwnLocale Condition = 'l'
)

// Program is what the stub needs to know of the file that it is in.
type Program struct {
	// Address is the stub's own, and Entry the one that the program was linked with.
	Address, Entry uint64
	// Interpreter is empty in a static program.
	Interpreter string
	// Displaced is the program header whose place the stub has, and
	// DisplacedIndex where that was in the table.
	Displaced      elf.ProgHeader
	DisplacedIndex int
	// BorrowedTags are the two dynamic entries that name the hook while glibc's
	// loader runs. They are zero if there is no hook.
	BorrowedTags [2]elf.DynTag
}

// Limits on what the code takes time or memory for.
const (
	deepest       = 2048
	newestRelease = 999
)

// validate refuses what the code would misread, as it checks nothing of its configuration.
func (s *Stub) validate() error {
	switch {
	case s.Depth < 0 || s.Depth > deepest:
		return fmt.Errorf("a program cannot lie %d directories deep", s.Depth)
	case strings.Contains(s.Interpreter, "\x00"):
		return errors.New("the interpreter's name holds a NUL byte")
	case s.Glibc == nil && len(s.Libraries) > 0:
		return errors.New("libraries can be chosen only along with a glibc")
	case s.Glibc != nil && (s.Interpreter == "" || s.BorrowedTags[0] == elf.DT_NULL):
		return errors.New("a glibc can be chosen only for a program that uses glibc's loader")
	}
	errs := []error{s.Glibc.validate()}
	for _, library := range s.Libraries {
		errs = append(errs, checkPaths(library.Dir, library.Soname), checkItems(library.Versions))
	}
	for _, variable := range s.Variables {
		errs = append(errs, variable.validate())
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func (g *Glibc) validate() error {
	if g == nil {
		return nil
	}
	if g.Release < 1 || g.Release > newestRelease {
		return fmt.Errorf("there is no glibc %s", g.Version())
	}
	if err := checkPaths(g.Dir, g.Loader); err != nil {
		return err
	}
	return checkItems(g.DefaultDirs)
}

func (v *Variable) validate() error {
	switch {
	case v.Name == "" || v.Source == "" || strings.ContainsAny(v.Name+v.Source, "=\x00"):
		return fmt.Errorf("%q is not the name of a variable", v.Name)
	case strings.Contains(v.Value, "\x00"):
		return fmt.Errorf("the value of %q holds a NUL byte", v.Name)
	case !slices.Contains([]Mode{IfUnset, Override, Prepend, Append}, v.Mode),
		!slices.Contains([]Condition{Always, WithOwnGlibc, WithOwnLocale}, v.When):
		return fmt.Errorf("%q has an unknown mode or condition", v.Name)
	}
	return nil
}

// checkPaths checks names that go into LD_LIBRARY_PATH.
func checkPaths(names ...string) error {
	for _, name := range names {
		if !fs.ValidPath(name) || strings.ContainsAny(name, ":;$\x00") {
			return fmt.Errorf("%q cannot be part of a search path in the bundle", name)
		}
	}
	return nil
}

func checkItems(items []string) error {
	for _, item := range items {
		if item == "" || strings.ContainsAny(item, ":\x00") {
			return fmt.Errorf("%q cannot be an item of a list", item)
		}
	}
	return nil
}
