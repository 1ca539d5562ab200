package compat

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/rules"
)

type cpuTables struct {
	VariantFiles    []string `yaml:"variant_files"`
	VariantDirs     []string `yaml:"variant_dirs"`
	ProcessorChecks []string `yaml:"processor_checks"`
	LibcFunctions   []string `yaml:"libc_functions"`
}

//go:embed cpu.yaml
var cpuYAML []byte

var cpu = sync.OnceValue(func() cpuTables { return rules.MustDecode[cpuTables](cpuYAML) })

// HasVariantName reports whether a library is named as one of several builds, of
// which a program chooses one that suits the processor.
func HasVariantName(file string) bool { return rules.MatchAny(cpu().VariantFiles, path.Base(file)) }

// InVariantDir reports whether the loader takes a library only on some processors.
func InVariantDir(file string) bool {
	dir := path.Dir(file)
	return slices.Contains(cpu().VariantDirs, path.Base(dir)) || path.Base(path.Dir(dir)) == "glibc-hwcaps"
}

// Symbols tells the scan for instructions what symbols mean.
type Symbols struct{}

// IsProcessorCheck reports whether code that uses a symbol asks what the processor has.
func (Symbols) IsProcessorCheck(symbol string) bool {
	name, _, _ := strings.Cut(symbol, "@")
	return slices.Contains(cpu().ProcessorChecks, name)
}

// IsLibcFunction reports whether a function of a static program is the C library's.
func (Symbols) IsLibcFunction(symbol string) bool {
	name, _, _ := strings.Cut(symbol, ".") // as in handle_intel.constprop.0
	isMangled := strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R")
	isFortranModule := strings.Contains(name, "_MOD_")
	isReserved := strings.HasPrefix(name, "_") && !isMangled && !isFortranModule
	return isReserved || slices.Contains(cpu().LibcFunctions, name)
}
