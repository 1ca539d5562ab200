package origin

// A Debian library package says how to depend on it. Its symbols file gives, for
// each symbol, the version that brought it; its coarser shlibs file gives one
// relation for a whole soname. See deb-symbols(5) and deb-shlibs(5).

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"pault.ag/go/debian/version"
)

// Use is a symbol that an object imports, with its version node or "".
type Use struct{ Name, Version string }

// Library is one of an object's NEEDED entries, and where it was found.
type Library struct{ Soname, Path string }

type symbolTable struct {
	// templates are relations in which #MINVER# stands for a version. Symbols
	// refer to them by number.
	templates []string
	// symbols leads from NAME@NODE to "VERSION [TEMPLATE]".
	symbols map[string]string
	oldest  string
}

// DebDependsOf returns, by soname, the relations that dpkg-shlibdeps would give
// an object. libraries are all its direct ones in NEEDED order, as a symbol counts
// for the first that lists it. A soname that dpkg has nothing for is absent.
// [SimplifyDebRelations] makes one field of the results.
func (d *Database) DebDependsOf(imports []Use, libraries []Library) map[string][]string {
	var paths []string
	for _, library := range libraries {
		paths = append(paths, library.Path)
	}
	owners := d.Owners(paths)
	unclaimed := make([]string, len(imports))
	for i, use := range imports {
		unclaimed[i] = use.Name + "@" + cmp.Or(use.Version, "Base")
	}
	relations := map[string][]string{}
	for _, library := range libraries {
		pkg := owners[library.Path]
		if _, repeated := relations[library.Soname]; repeated || pkg == nil || pkg.Manager != Dpkg {
			continue
		}
		if table := d.symbolTable(pkg, library.Soname); table != nil {
			relations[library.Soname], unclaimed = table.claim(unclaimed)
		} else if field, ok := d.shlibsRelations(pkg, library.Soname); ok {
			relations[library.Soname] = SimplifyDebRelations([]string{field})
		}
	}
	return relations
}

func (d *Database) symbolTable(pkg *Package, soname string) *symbolTable {
	local := d.system("etc/dpkg/symbols", pkg.Name+".symbols")
	for _, name := range []string{local + "." + pkg.Arch, local, d.controlFile(pkg, "symbols")} {
		tables, _ := d.symbolsFiles.Get(name, func() (map[string]*symbolTable, error) {
			return parseSymbols(string(d.read(name))), nil
		})
		if table := tables[soname]; table != nil {
			return table
		}
	}
	return nil
}

func parseSymbols(text string) map[string]*symbolTable {
	tables := map[string]*symbolTable{}
	var table *symbolTable
	compared := map[string]bool{}
	for line := range strings.Lines(text) {
		name, rest, ok := strings.Cut(strings.TrimSpace(line), " ")
		switch line[0] {
		case '#', '*':
		case '|':
			if table != nil {
				table.templates = append(table.templates, line[1:])
			}
		case ' ', '\t':
			if table == nil || !ok {
				continue
			}
			table.symbols[name] = rest
			if !compared[rest] {
				compared[rest] = true
				if since, template := splitSymbol(rest); template == 0 && (table.oldest == "" || compareVersions(since, table.oldest) < 0) {
					table.oldest = since
				}
			}
		default:
			if ok {
				table = &symbolTable{templates: []string{rest}, symbols: map[string]string{}}
				tables[name], compared = table, map[string]bool{}
			}
		}
	}
	return tables
}

func splitSymbol(rest string) (since string, template int) {
	since, number, ok := strings.Cut(strings.TrimSpace(rest), " ")
	if ok {
		template, _ = strconv.Atoi(strings.TrimSpace(number))
	}
	return since, template
}

// claim returns the relations for those symbols that the table lists, and the
// other symbols. Even an unused library must be there, in its oldest version.
func (t *symbolTable) claim(symbols []string) (relations, others []string) {
	newest := map[int]string{0: t.oldest}
	for _, symbol := range symbols {
		rest, listed := t.symbols[symbol]
		if !listed {
			others = append(others, symbol)
			continue
		}
		since, template := splitSymbol(rest)
		if known, ok := newest[template]; !ok || since != known && compareVersions(since, known) > 0 {
			newest[template] = since
		}
	}
	for number, template := range t.templates {
		if since, used := newest[number]; used {
			bound := " (>= " + since + ")"
			if since == "" || since == "0" {
				bound = ""
			}
			relations = append(relations, strings.ReplaceAll(template, "#MINVER#", bound))
		}
	}
	return SimplifyDebRelations(relations), others
}

func (d *Database) shlibsRelations(pkg *Package, soname string) (string, bool) {
	for _, name := range []string{d.system("etc/dpkg/shlibs.override"), d.controlFile(pkg, "shlibs"), d.system("etc/dpkg/shlibs.default")} {
		if field, ok := findShlibs(string(d.read(name)), soname); ok {
			return field, true
		}
	}
	return "", false
}

// findShlibs reads lines of the form "[TYPE:] LIBRARY SOVERSION RELATIONS".
func findShlibs(text, soname string) (field string, found bool) {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		typed := len(words) > 0 && words[0] == "deb:"
		if typed {
			words = words[1:]
		}
		if len(words) < 2 || soname != words[0]+".so."+words[1] && soname != words[0]+"-"+words[1]+".so" {
			continue
		}
		if typed {
			return strings.Join(words[2:], " "), true
		}
		if !found {
			field, found = strings.Join(words[2:], " "), true
		}
	}
	return field, found
}

// SimplifyDebRelations sorts relations, and drops each that another one repeats
// with a higher minimum version.
func SimplifyDebRelations(relations []string) []string {
	minimums, kept := map[string]string{}, map[string]bool{}
	for relation := range strings.SplitSeq(strings.Join(relations, ","), ",") {
		relation = tidyRelation(relation)
		name, minimum, _ := strings.Cut(strings.TrimSuffix(relation, ")"), " (>= ")
		switch known, seen := minimums[name]; {
		case name == "":
		case strings.ContainsAny(name+minimum, " |"):
			kept[relation] = true
		case !seen || known == "" || minimum != "" && compareVersions(minimum, known) > 0:
			minimums[name] = minimum
		}
	}
	for name, minimum := range minimums {
		if minimum != "" {
			name += " (>= " + minimum + ")"
		}
		kept[name] = true
	}
	return slices.Sorted(maps.Keys(kept))
}

var relationSpacer = strings.NewReplacer("(", " (", "|", " | ", ">=", ">= ", "<=", "<= ", ">>", ">> ", "<<", "<< ", "=", "= ")

// tidyRelation spaces a relation as dpkg prints it.
func tidyRelation(relation string) string {
	relation = strings.Join(strings.Fields(relationSpacer.Replace(relation)), " ")
	return strings.ReplaceAll(strings.ReplaceAll(relation, "( ", "("), " )", ")")
}

// compareVersions takes a malformed version for the oldest.
func compareVersions(a, b string) int {
	parse := func(text string) version.Version {
		parsed, err := version.Parse(text)
		if err != nil {
			return version.Version{}
		}
		return parsed
	}
	return version.Compare(parse(a), parse(b))
}
