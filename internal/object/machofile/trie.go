package machofile

// Exports are stored as a prefix tree: each edge carries a piece of a name, and
// a node that ends a name describes the symbol. The tree is kept as a tree, since
// its names written out can be quadratically longer than it is.

import (
	"errors"
	"fmt"
	"strings"

	"github.com/blacktop/go-macho/types"
)

// A trie lists its nodes breadth first, so that siblings are neighbours.
type trie []trieNode

type trieNode struct {
	label      string // of the edge that leads here
	original   string
	offset     uint32 // in the file's encoding
	firstChild uint32
	from       int32
	children   uint8
	isExport   bool
	weak       bool
}

func parseTrie(data []byte, libraries int) (trie, error) {
	nodes, whole := trie{{}}, cursor{data: data}
	// No two nodes of a tree share bytes, so one pass cannot read more than there are.
	unread := len(data)
	for i := 0; i < len(nodes); i++ {
		offset := nodes[i].offset
		c := whole.from(uint64(offset))
		before := len(c.data)
		if err := nodes[i].parseExport(c, libraries); err != nil {
			return nil, err
		}
		nodes[i].firstChild, nodes[i].children = uint32(len(nodes)), c.uint8()
		for range nodes[i].children {
			label, child := c.text(), c.uleb()
			// ld64 gives a name that starts another an empty edge, but never two in a row.
			if label == "" && i > 0 && nodes[i].label == "" || child >= uint64(len(data)) {
				return nil, fmt.Errorf("the node at its byte %d has an edge that leads nowhere", offset)
			}
			nodes = append(nodes, trieNode{label: label, offset: uint32(child)})
		}
		if c.failed {
			return nil, fmt.Errorf("the node at its byte %d is cut off", offset)
		}
		if unread -= before - len(c.data); unread < 0 {
			return nil, errors.New("it has a cycle, or nodes that overlap")
		}
	}
	return nodes, nil
}

func (n *trieNode) parseExport(c *cursor, libraries int) error {
	size := c.uleb()
	if size == 0 {
		return nil
	}
	info := cursor{data: c.data[:min(size, uint64(len(c.data)))]}
	*c = *c.from(size)
	flags := types.ExportFlag(info.uleb())
	n.isExport, n.weak = true, flags&types.EXPORT_SYMBOL_FLAGS_WEAK_DEFINITION != 0
	if flags&types.EXPORT_SYMBOL_FLAGS_REEXPORT != 0 {
		from := info.uleb()
		if from == 0 || from > uint64(libraries) {
			return fmt.Errorf("a symbol is re-exported from library %d of %d", from, libraries)
		}
		n.from, n.original = int32(from), info.text()
	}
	if info.failed {
		c.fail()
	}
	return nil
}

func (n *trieNode) export() Export {
	return Export{Weak: n.weak, From: Ordinal(n.from), Original: n.original}
}

func (t trie) childrenOf(n *trieNode) trie { return t[n.firstChild:][:n.children] }

func (t trie) find(name string) (Export, bool) {
	node := &t[0]
	for name != "" || !node.isExport {
		children := t.childrenOf(node)
		for len(children) > 0 && !strings.HasPrefix(name, children[0].label) {
			children = children[1:]
		}
		if len(children) == 0 {
			return Export{}, false
		}
		node = &children[0]
		name = name[len(node.label):]
	}
	return node.export(), true
}

func (t trie) all(yield func(string, Export) bool) {
	type level struct {
		rest   trie
		prefix int
	}
	var name []byte
	for stack := []level{{rest: t[:1]}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		if len(top.rest) == 0 {
			stack = stack[:len(stack)-1]
			continue
		}
		node := &top.rest[0]
		top.rest, name = top.rest[1:], append(name[:top.prefix], node.label...)
		if node.isExport && !yield(string(name), node.export()) {
			return
		}
		stack = append(stack, level{t.childrenOf(node), len(name)})
	}
}
