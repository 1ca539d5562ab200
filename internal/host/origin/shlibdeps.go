package origin

// A Debian library package says how to depend on it. Its symbols file gives, for
// each symbol, the version that brought it; its coarser shlibs file gives one
// relation for a whole soname. See deb-symbols(5) and deb-shlibs(5).

import (
	"strconv"
	"strings"

	"pault.ag/go/debian/version"

	"github.com/bundle/bundle/internal/base/stanza"
)

type symbolTable struct {
	// templates are relations in which #MINVER# stands for a version. Symbols
	// refer to them by number.
	templates []string
	// symbols leads from NAME or NAME@NODE to "VERSION [TEMPLATE]".
	symbols map[string]string
	oldest  string
}

// DebDepends returns the relations that dpkg-shlibdeps would give a user of one
// library of a deb, or nil if dpkg has nothing for it. Symbols are NAME or NAME@NODE.
func (d *Database) DebDepends(pkg *Package, soname string, symbols []string) []string {
	if table := d.symbolTable(pkg, soname); table != nil {
		return table.relations(symbols)
	}
	for _, name := range []string{d.system("etc/dpkg/shlibs.override"), d.controlFile(pkg, "shlibs"), d.system("etc/dpkg/shlibs.default")} {
		if field, ok := findShlibs(string(d.read(name)), soname); ok {
			return stanza.List(field)
		}
	}
	return nil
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
			table.symbols[strings.TrimSuffix(name, "@Base")] = rest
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

// relations demands even an unused library, in its oldest version.
func (t *symbolTable) relations(symbols []string) (relations []string) {
	newest := map[int]string{0: t.oldest}
	for _, symbol := range symbols {
		rest, listed := t.symbols[symbol]
		if !listed {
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
			relations = append(relations, stanza.List(strings.ReplaceAll(template, "#MINVER#", bound))...)
		}
	}
	return relations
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

// compareVersions orders as much of two versions as can be read.
func compareVersions(a, b string) int {
	first, _ := version.Parse(a)
	second, _ := version.Parse(b)
	return version.Compare(first, second)
}
