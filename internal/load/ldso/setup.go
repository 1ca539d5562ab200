package ldso

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

// Libc names a family of loaders.
type Libc string

// The families that are modelled.
const (
	Glibc Libc = "glibc"
	Musl  Libc = "musl"
)

const (
	maxLoaderSize = 16 << 20
	maxConfigSize = 16 << 20
)

// Build is what was fixed when a loader was compiled or installed.
type Build struct {
	Libc    Libc     `json:"libc"`
	Version string   `json:"version,omitempty"`
	Dirs    []string `json:"dirs"` // searched last
	// Cache is set for a glibc that was built for a prefix of its own.
	Cache string `json:"cache,omitempty"`
	// Backports is set for RHEL 8's glibc 2.28, which loads as 2.33 does.
	Backports bool `json:"backports,omitempty"`
}

const standardCache = "/etc/ld.so.cache"

// CacheFile is where a glibc loader looks for its cache.
func (b *Build) CacheFile() string { return cmp.Or(b.Cache, standardCache) }

// AtLeast reports whether the loader is of a release or later. Loaders that do
// not state their version are older than any that behave differently.
func (b *Build) AtLeast(release string) bool { return rules.CompareNumbers(b.Version, release) >= 0 }

// loadsLike is AtLeast for changes up to 2.33, which may have been backported.
func (b *Build) loadsLike(release string) bool { return b.Backports || b.AtLeast(release) }

// Setup is one loader of a system, with its configuration.
type Setup struct {
	Build
	Arch  *arch.Arch
	cache map[string]string

	preload  []string
	platform string
	subdirs  []string
	variants parallel.Memo[string, []string]
	// libcReleases holds the release of each libc.so.6, by its path.
	libcReleases parallel.Memo[string, string]
}

type setupKey struct {
	interpreter string
	libc        Libc
	arch        *arch.Arch
}

func (s *System) setup(key setupKey) *Setup {
	setup, _ := s.setups.Get(key, func() (*Setup, error) {
		setup := &Setup{Build: s.readBuild(key), Arch: key.arch}
		if key.libc == Musl {
			return setup, nil
		}
		preload, _ := s.Root.ReadFile(s.Sysroot+"/etc/ld.so.preload", maxConfigSize)
		for _, line := range configLines(preload) {
			setup.preload = append(setup.preload, SplitPreload(line)...)
		}
		s.chooseSubdirs(setup)
		data, _ := s.Root.ReadFile(s.Sysroot+setup.CacheFile(), maxConfigSize)
		if !setup.AtLeast("2.28") {
			forgetByteOrder(data)
		}
		setup.cache = setup.indexCache(parseCache(data, key.arch))
		return setup, nil
	})
	return setup
}

// SetupOf returns the loader at a path, with its configuration.
func (s *System) SetupOf(interpreter string, libc Libc, a *arch.Arch) *Setup {
	return s.setup(setupKey{interpreter, libc, a})
}

// CachedPaths lists the files that ld.so.cache leads to.
func (s *Setup) CachedPaths() []string { return slices.Sorted(maps.Values(s.cache)) }

// Preloads lists the libraries of ld.so.preload.
func (s *Setup) Preloads() []string { return s.preload }

// Subdirs lists the subdirectories that the loader tries in each directory.
func (s *Setup) Subdirs() []string { return s.subdirs }

func (s *System) readBuild(key setupKey) Build {
	if entry, err := s.Root.Resolve(key.interpreter); err == nil && s.Known[entry.ID()] != nil {
		if build := s.Known[entry.ID()]().Build; build != nil {
			return *build
		}
	}
	image, _ := s.Root.ReadFile(key.interpreter, maxLoaderSize)
	if key.libc == Musl {
		return Build{Libc: Musl, Version: muslVersion(image), Dirs: s.muslDirs(key)}
	}
	build := Build{Libc: Glibc, Version: glibcVersion(image), Dirs: glibcDirs(image, key.arch), Cache: privateCache(image)}
	// Before 2.34 the loader's real name was ld-VERSION.so.
	named, _ := strings.CutPrefix(strings.TrimSuffix(path.Base(s.Root.Real(key.interpreter)), ".so"), "ld-2.")
	if build.Version == "" && strings.Trim(named, "0123456789") == "" {
		build.Version = "2." + named
	}
	build.Backports = !build.AtLeast("2.33") && bytes.Contains(image, []byte("glibc-hwcaps"))
	return build
}

// privateCache returns the path of the loader's cache, unless it is the standard one.
func privateCache(image []byte) string {
	const name = "/ld.so.cache"
	before, _, found := bytes.Cut(image, []byte(name+"\x00"))
	if file := string(before[bytes.LastIndexByte(before, 0)+1:]) + name; found && path.IsAbs(file) && file != standardCache {
		return file
	}
	return ""
}

// glibcVersion reads the banner that libc has always had, and ld.so since 2.33.
func glibcVersion(image []byte) string {
	_, rest, _ := bytes.Cut(image, []byte(" release version "))
	digits := rest[:len(rest)-len(bytes.TrimLeft(rest, "0123456789."))]
	return strings.TrimSuffix(string(digits), ".")
}

func muslVersion(image []byte) string {
	if match := regexp.MustCompile(`\x00(1\.[0-9]\.[0-9]{1,2})[\x00_-]`).FindSubmatch(image); match != nil {
		return string(match[1])
	}
	return ""
}

// glibcDirs reads the default directories out of the loader itself, where they
// are consecutive strings that start and end with a slash.
func glibcDirs(image []byte, a *arch.Arch) []string {
	for offset := 0; ; {
		i := bytes.Index(image[offset:], []byte("/\x00"))
		if i < 0 {
			break
		}
		end := offset + i + 2
		start := bytes.LastIndexByte(image[offset:end-1], 0) + 1 + offset
		if dirs := leadingDirs(image[start:]); len(dirs) > 0 {
			return dirs
		}
		offset = end
	}
	dirs := []string{"/lib/" + a.Triplet, "/usr/lib/" + a.Triplet}
	if a.Class == elf.ELFCLASS64 {
		dirs = append(dirs, "/lib64", "/usr/lib64")
	}
	return append(dirs, "/lib", "/usr/lib")
}

func leadingDirs(text []byte) (dirs []string) {
	for {
		dir, rest, _ := bytes.Cut(text, []byte{0})
		if len(dirs) == 0 {
			// The list is aligned, and the bytes before it may be a table.
			dir = dir[bytes.LastIndexFunc(dir, func(r rune) bool { return r <= ' ' || r > '~' })+1:]
		}
		if !bytes.HasPrefix(dir, []byte("/")) || !bytes.HasSuffix(dir, []byte("/")) || !bytes.Contains(dir, []byte("/lib")) {
			return dirs
		}
		dirs, text = append(dirs, string(dir[:len(dir)-1])), rest
	}
}

func (s *System) muslDirs(key setupKey) []string {
	prefix := path.Dir(path.Dir(key.interpreter))
	data, err := s.Root.ReadFile(path.Join(prefix, "etc", "ld-musl-"+key.arch.Musl+".path"), maxConfigSize)
	if err != nil {
		return []string{"/lib", "/usr/local/lib", "/usr/lib"}
	}
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == ':' || r == '\n' })
}

// chooseSubdirs lists, best first, the subdirectories that glibc tries in every
// directory that it searches.
func (s *System) chooseSubdirs(setup *Setup) {
	setup.platform = setup.Arch.Platform
	var hwcaps []string
	if setup.Arch.Machine == elf.EM_X86_64 && setup.AtLeast("2.26") {
		setup.platform = cmp.Or(s.Platform, setup.platform)
		hwcaps = append(slices.Clone(s.Hwcaps), "x86_64")
		for level := s.ISALevel; level >= 2 && setup.loadsLike("2.33"); level-- {
			setup.subdirs = append(setup.subdirs, fmt.Sprint("glibc-hwcaps/x86-64-v", level))
		}
	}
	if setup.AtLeast("2.37") {
		return
	}
	parts := slices.Concat([]string{"tls"}, strings.Fields(setup.platform), hwcaps)
	for set := 1<<len(parts) - 1; set > 0; set-- {
		var chosen []string
		for i, part := range parts {
			if set>>(len(parts)-1-i)&1 != 0 {
				chosen = append(chosen, part)
			}
		}
		setup.subdirs = append(setup.subdirs, path.Join(chosen...))
	}
}

// libToken is the value of $LIB.
func (b *Build) libToken() string {
	return strings.TrimPrefix(strings.TrimPrefix(b.Dirs[0], "/usr"), "/")
}

// isDebian recognises Debian's and Ubuntu's patched glibc by its directories.
func (s *Setup) isDebian() bool { return slices.Contains(s.Dirs, "/lib/"+s.Arch.Triplet) }

func (b *Build) isBeneathDefault(name string) bool {
	return slices.ContainsFunc(b.Dirs, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") })
}
