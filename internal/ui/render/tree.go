package render

import (
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/deptree"
)

// Tree prints dependency trees, with the reason on each line.
func (p *Printer) Tree(roots []*deptree.Node) {
	for _, root := range roots {
		if root.Via != "" {
			p.Line("%s [%s]", root.Name, root.Via)
		} else {
			p.Line("%s", root.Name)
		}
		for _, variable := range root.Variables {
			p.Line("  sets %s", variable)
		}
		p.branches(root.Needs, "")
	}
}

func (p *Printer) branches(nodes []*deptree.Node, indent string) {
	for i, node := range nodes {
		fork, below := "├── ", indent+"│   "
		if i == len(nodes)-1 {
			fork, below = "└── ", indent+"    "
		}
		if node.Path != "" {
			p.Line("%s%s => %s [%s]", indent+fork, node.Name, node.Path, node.Via)
		} else {
			p.write(indent + fork + text.Printable(node.Name) + " " + p.paint(red, "not found") + "\n")
		}
		for _, place := range node.Searched {
			p.Line("%s  searched %s", below, place)
		}
		p.branches(node.Needs, below)
	}
}

// Dot prints dependency trees as one graph for Graphviz.
func (p *Printer) Dot(roots []*deptree.Node) {
	quote := func(s string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`).Replace(text.Printable(s)) + `"`
	}
	printed := map[string]bool{}
	statement := func(line string) {
		if !printed[line] {
			printed[line] = true
			p.write("  " + line + ";\n")
		}
	}
	var visit func(node *deptree.Node) (id string)
	visit = func(node *deptree.Node) string {
		if node.Path == "" {
			statement(quote(node.Name) + " [color=red, style=dashed]")
			return quote(node.Name)
		}
		statement(quote(node.Path) + " [label=" + quote(node.Name) + "]")
		for _, need := range node.Needs {
			statement(quote(node.Path) + " -> " + visit(need) + " [label=" + quote(need.Via) + "]")
		}
		return quote(node.Path)
	}
	p.write("digraph dependencies {\n  rankdir=LR;\n  node [shape=box];\n")
	for _, root := range roots {
		visit(root)
	}
	p.write("}\n")
}
