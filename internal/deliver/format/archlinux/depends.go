package archlinux

import (
	"debug/elf"
	"fmt"
	"strings"

	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/verify"
)

func (p *pacman) computeRelations() {
	p.Require(p.relationsFor)
	for _, library := range p.Public {
		if provided := p.capability(library.Soname); provided != "" {
			p.Relations[relation.Provides] = append(p.Relations[relation.Provides], provided)
		}
	}
}

// relationsFor asks the manifest, and then the built-in table. Few of Arch's
// packages provide their sonames, so a dependency on one may never be met.
func (p *pacman) relationsFor(library plan.Decision) []string {
	if library.ArchLinux != "" {
		return p.Constrain(library.ArchLinux, library, true)
	}
	name := rules.ArchLinuxPackage(library.Soname)
	if name == "" {
		f := verify.Finding{
			Code: code.UnknownPackage, Severity: verify.Error, Library: library.Soname,
			Message: fmt.Sprintf("the archlinux package has to depend on %s, but no package is known to hold it", library.Soname),
			Fix:     fmt.Sprintf("name one in bundle.yaml, as in `external: [{name: %s, archlinux: PACKAGE}]`; or ship the library with --vendor", library.Soname),
		}
		if library.Optional || rules.For(library.Soname).Kind == rules.Driver {
			f.Severity, f.Message = verify.Warning, fmt.Sprintf("the archlinux package cannot suggest %s, as no package is known to hold it", library.Soname)
		}
		p.Findings = append(p.Findings, f)
		return nil
	}
	relations := p.Constrain(name, library, false)
	if minimum := rules.OldestRelease(library.SymbolVersions); minimum != "" && rules.For(library.Soname).IsPlatform() {
		return []string{name + ">=" + minimum}
	}
	return relations
}

// capability spells libfoo.so.1 as makepkg does: libfoo.so=1-64.
func (p *pacman) capability(soname string) string {
	stem, version, hasVersion := strings.Cut(soname, ".so.")
	if !hasVersion || !validVersion().MatchString(version) {
		return ""
	}
	if p.Machine.Class == elf.ELFCLASS64 {
		return stem + ".so=" + version + "-64"
	}
	return stem + ".so=" + version + "-32"
}
