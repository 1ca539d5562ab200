package starter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/manifest"
)

// NFPMFiles are the names under which projects keep nfpm's configuration.
var NFPMFiles = []string{"nfpm.yaml", "nfpm.yml", ".nfpm.yaml", ".nfpm.yml"}

const packagingKeys = "depends recommends suggests conflicts replaces provides scripts"

// sharedKeys lists, by the key that holds them, those that mean the same in both files.
var sharedKeys = map[string]string{
	"":          "name version release epoch maintainer description license homepage section priority overrides deb rpm " + packagingKeys,
	"overrides": "deb rpm",
	"deb":       "breaks predepends signature",
	"rpm":       "summary group vendor packager signature",
	"override":  packagingKeys,
	"scripts":   "preinstall postinstall preremove postremove",
	"contents":  "src dst type file_info",
	"file_info": "mode owner group",
	"signature": "key_file key_id",
}

// derivedKeys say what bundle works out by itself.
var derivedKeys = []string{"arch", "platform", "version_schema", "expand"}

// contentTypes leads from nfpm's types to ours. An entry of any other is left out.
var contentTypes = map[string]manifest.ContentType{
	"": "", "file": "", "doc": "", "licence": "", "license": "", "readme": "",
	"tree": manifest.TypeTree, "dir": manifest.TypeDir, "symlink": manifest.TypeSymlink,
	"config": manifest.TypeConfig, "config|tree": manifest.TypeConfig,
	"config|noreplace": manifest.TypeConfigNoReplace, "config|noreplace|tree": manifest.TypeConfigNoReplace,
	"config|missingok": manifest.TypeConfigMissingOK, "config|missingok|tree": manifest.TypeConfigMissingOK,
}

var bareVariable = text.Pattern(`\$([A-Za-z_]\w*)`)

// A section is a YAML mapping, with its aliases and merges resolved by the library.
type section map[string]yaml.Node

// A converter turns nfpm's configuration into a manifest.
type converter struct {
	leftOut []string
	// prefix is where the first program goes. Only files below it are relocated.
	prefix string
	// budget bounds what aliases expand to.
	budget int
	err    error
}

// FromNFPM returns the text of a manifest that says what nfpm's file does, and
// the settings that it cannot say. The manifest also gets m's inputs and paths.
func FromNFPM(data []byte, m manifest.Manifest) (document string, leftOut []string, err error) {
	var top section
	if err := yaml.Unmarshal(data, &top); err != nil {
		return "", nil, err
	}
	if len(top) == 0 {
		return "", nil, errors.New("it holds no settings")
	}
	c := &converter{budget: 50_000}
	c.moveKeys(top)
	converted := c.convertSection(top, "", "")
	if contents := c.convertContents(top); len(contents.Content) > 0 {
		converted.Content = append(converted.Content, new(textNode("contents")), contents)
	}
	if c.err != nil {
		return "", nil, c.err
	}
	var out bytes.Buffer
	out.WriteString("# `bundle plan` shows what this gives, and `bundle pack` writes it.\n")
	slices.Sort(c.leftOut)
	c.leftOut = slices.Compact(c.leftOut)
	for _, setting := range c.leftOut {
		fmt.Fprintf(&out, "# Not taken from nfpm's file: %s\n", text.Printable(setting))
	}
	fmt.Fprintf(&out, "schema: %d\nformats: [deb, rpm]\n%s", manifest.Schema, renderPaths(&m))
	if c.prefix != "" && c.prefix != "/usr" {
		fmt.Fprintf(&out, "prefix: %s\n", scalar(c.prefix))
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if len(converted.Content) > 0 {
		err = encoder.Encode(converted)
	}
	return out.String(), c.leftOut, err
}

func textNode(value string) yaml.Node { return yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func (c *converter) section(node yaml.Node) section {
	s := section{}
	if err := node.Decode(&s); err != nil && !node.IsZero() {
		c.err = fmt.Errorf("line %d: keys with values are expected here", node.Line)
	}
	if s == nil {
		return section{}
	}
	return s
}

func (s section) text(key string) string {
	node := s[key]
	if node.Alias != nil {
		return node.Alias.Value
	}
	return node.Value
}

// node returns the section with its keys in the order of their lines.
func (s section) node() yaml.Node {
	node := yaml.Node{Kind: yaml.MappingNode}
	for _, key := range s.keys() {
		node.Content = append(node.Content, new(textNode(key)), new(s[key]))
	}
	return node
}

func (s section) keys() []string {
	keys := slices.Sorted(maps.Keys(s))
	slices.SortStableFunc(keys, func(a, b string) int { return s[a].Line - s[b].Line })
	return keys
}

// moveKeys rearranges what nfpm says under other keys than a manifest does.
func (c *converter) moveKeys(top section) {
	version := textNode(top.text("version"))
	for _, suffix := range [][2]string{{"-", "prerelease"}, {"+", "version_metadata"}} {
		if value := top.text(suffix[1]); value != "" {
			version.Value += suffix[0] + value
			version.Line = top["version"].Line
			top["version"] = version
		}
		delete(top, suffix[1])
	}
	if vendor, found := top["vendor"]; found {
		rpm := c.section(top["rpm"])
		rpm["vendor"] = vendor
		moved := rpm.node()
		moved.Line = max(top["rpm"].Line, vendor.Line)
		top["rpm"] = moved
		delete(top, "vendor")
	}
}

// convertSection keeps the keys that a section of some kind shares. at names it for the user.
func (c *converter) convertSection(s section, kind, at string) *yaml.Node {
	out := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range s.keys() {
		inner := key
		if kind == "overrides" {
			inner = "override"
		}
		var value *yaml.Node
		switch {
		case slices.Contains(derivedKeys, key), key == "contents", key == "packager" && kind == "contents":
		case !slices.Contains(strings.Fields(sharedKeys[kind]), key):
			c.leftOut = append(c.leftOut, at+key)
		case sharedKeys[inner] != "":
			value = c.convertSection(c.section(s[key]), inner, at+key+".")
		default:
			value = c.convertValue(key, s[key])
		}
		if value != nil && (value.Kind != yaml.MappingNode || len(value.Content) > 0) {
			out.Content = append(out.Content, new(textNode(key)), value)
		}
	}
	return out
}

// convertContents makes one list. nfpm's overrides replace the common contents,
// and what both formats end up with has to be common here, or it is not relocated.
func (c *converter) convertContents(top section) *yaml.Node {
	out := &yaml.Node{Kind: yaml.SequenceNode}
	packagers, byText := map[*yaml.Node]string{}, map[string]*yaml.Node{}
	for _, format := range []string{"deb", "rpm"} {
		list, overridden := c.section(c.section(top["overrides"])[format])["contents"]
		if !overridden {
			list = top["contents"]
		}
		var entries []yaml.Node
		if !list.IsZero() && list.Decode(&entries) != nil {
			c.err = fmt.Errorf("line %d: contents needs a list", list.Line)
		}
		for _, node := range entries {
			entry := c.convertEntry(c.section(node), format)
			if entry == nil || c.err != nil {
				continue
			}
			written, _ := yaml.Marshal(entry) // the whole document is checked later
			if earlier := byText[string(written)]; earlier == nil {
				byText[string(written)], packagers[entry] = entry, format
				out.Content = append(out.Content, entry)
			} else if packagers[earlier] != format {
				delete(packagers, earlier)
			}
		}
	}
	for entry, format := range packagers {
		entry.Content = append(entry.Content, new(textNode("packager")), new(textNode(format)))
	}
	return out
}

// convertEntry returns nil for an entry that the format does not get.
func (c *converter) convertEntry(entry section, format string) *yaml.Node {
	kind, known := contentTypes[entry.text("type")]
	packager := cmp.Or(entry.text("packager"), format)
	if !known || packager != "deb" && packager != "rpm" {
		c.leftOut = append(c.leftOut, "the contents entry "+entry.text("dst"))
	}
	if !known || packager != format {
		return nil
	}
	if c.prefix == "" && (kind == "" || kind == manifest.TypeTree) {
		c.prefix = prefixOf(entry.text("src"), entry.text("dst"))
	}
	// Without lines the keys come in one order, so equal entries have equal text.
	for key, value := range entry {
		value.Line = 0
		entry[key] = value
	}
	entry["type"] = textNode(string(kind))
	if kind == "" {
		delete(entry, "type")
	}
	return c.convertSection(entry, "contents", "contents.")
}

// prefixOf returns the prefix of a destination that programs go to, or "".
func prefixOf(src, dst string) string {
	match := regexp.MustCompile(`^(/opt/[^/$]+)(/|$)|^(/usr/local|/usr)/(s?bin|libexec)(/|$)`).FindStringSubmatch(path.Clean(dst))
	if info, err := os.Stat(src); match == nil || err == nil && info.Mode()&0o111 == 0 {
		return ""
	}
	return match[1] + match[3]
}

// convertValue copies a value or a list of them. nfpm reads $NAME as a variable too.
func (c *converter) convertValue(key string, node yaml.Node) *yaml.Node {
	if node.Alias != nil {
		node = *node.Alias
	}
	out := &yaml.Node{Kind: node.Kind, Style: node.Style, Value: bareVariable().ReplaceAllString(node.Value, "$${$1}")}
	var mode uint32
	if key == "mode" && node.Decode(&mode) == nil {
		out.Value = fmt.Sprintf("%04o", mode)
	}
	for _, item := range node.Content {
		c.budget--
		if c.budget < 0 {
			c.err = errors.New("its aliases expand to too many values")
			break
		}
		out.Content = append(out.Content, c.convertValue(key, *item))
	}
	return out
}
