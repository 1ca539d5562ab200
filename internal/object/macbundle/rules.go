package macbundle

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A seal carries the rules by which it was made. Each is a regular expression for
// names, and of those that match a name the heaviest decides.

// A seal's rules are tried on every file, so there is a limit on them.
const ruleLimit, ruleSizeLimit = 1024, 4096

type rule struct {
	Nested   bool    `plist:"nested,omitempty"`
	Omit     bool    `plist:"omit,omitempty"`
	Optional bool    `plist:"optional,omitempty"`
	Weight   float64 `plist:"weight,omitempty"`
}

// ruleFields is a rule without its methods.
type ruleFields rule

// UnmarshalPlist also reads the short form, which says only whether a file is sealed.
func (r *rule) UnmarshalPlist(unmarshal func(any) error) error {
	var sealed bool
	if unmarshal(&sealed) == nil {
		r.Omit = !sealed
		return nil
	}
	var whole struct {
		Nested   bool `plist:"nested"`
		Omit     bool `plist:"omit"`
		Optional bool `plist:"optional"`
		Weight   int  `plist:"weight"`
	}
	if unmarshal(&whole) == nil {
		*r = rule{whole.Nested, whole.Omit, whole.Optional, float64(whole.Weight)}
		return nil
	}
	return unmarshal((*ruleFields)(r))
}

// MarshalPlist writes the short form where it can.
func (r rule) MarshalPlist() (any, error) {
	if r == (rule{}) {
		return true, nil
	}
	return ruleFields(r), nil
}

type rules map[string]rule

// legacyRules are those of the first version of the format, which seals only resources.
func legacyRules() rules {
	return rules{
		`^version.plist$`:                        {},
		`^Resources/`:                            {},
		`^Resources/.*\.lproj/`:                  {Optional: true, Weight: 1000},
		`^Resources/Base\.lproj/`:                {Weight: 1010},
		`^Resources/.*\.lproj/locversion.plist$`: {Omit: true, Weight: 1100},
	}
}

// dataWeight outweighs the rules for nested code.
const dataWeight = 20

// defaultRules are those that codesign uses.
func defaultRules() rules {
	const codeDirs = `^(Frameworks|SharedFrameworks|PlugIns|Plug-ins|XPCServices|Helpers|MacOS|Library/(Automator|Spotlight|LoginItems))/`
	all := legacyRules()
	delete(all, `^version.plist$`)
	maps.Copy(all, rules{
		`^.*`:                          {},
		`^[^/]+$`:                      {Nested: true, Weight: 10},
		codeDirs:                       {Nested: true, Weight: 10},
		`.*\.dSYM($|/)`:                {Weight: 11},
		`^(.*/)?\.DS_Store$`:           {Omit: true, Weight: 2000},
		`^Info\.plist$`:                {Omit: true, Weight: dataWeight},
		`^PkgInfo$`:                    {Omit: true, Weight: dataWeight},
		`^version\.plist$`:             {Weight: dataWeight},
		`^embedded\.provisionprofile$`: {Weight: dataWeight},
		`^Resources/`:                  {Weight: dataWeight},
	})
	return all
}

type matcher struct {
	*regexp.Regexp
	rule
}

// compile returns the rules with the heaviest first.
func (rs rules) compile() (matchers []matcher, _ error) {
	if len(rs) > ruleLimit {
		return nil, fmt.Errorf("it has more than the limit of %d rules", ruleLimit)
	}
	for _, pattern := range slices.Sorted(maps.Keys(rs)) {
		if len(pattern) > ruleSizeLimit {
			return nil, fmt.Errorf("it has a rule of more than the limit of %d bytes", ruleSizeLimit)
		}
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		matchers = append(matchers, matcher{compiled, rs[pattern]})
	}
	slices.SortStableFunc(matchers, func(a, b matcher) int { return cmp.Compare(cmp.Or(b.Weight, 1), cmp.Or(a.Weight, 1)) })
	return matchers, nil
}

// A member is a file, a link or a nested directory that the rules take into the seal.
type member struct {
	name, path string
	kind       fs.FileMode
	rule
}

// members lists what a seal with some rules has to cover.
func (u *Unit) members(rs rules) (members []member, _ error) {
	matchers, err := rs.compile()
	if err != nil {
		return nil, err
	}
	var walk func(dir string)
	walk = func(dir string) {
		for _, entry := range u.root.ReadDir(dir) {
			m := member{path: path.Join(dir, entry.Name()), kind: entry.Type()}
			m.name = vfs.Relative(u.Base, m.path)
			i := slices.IndexFunc(matchers, func(r matcher) bool { return r.MatchString(m.name) })
			if i >= 0 {
				m.rule = matchers[i].rule
			}
			switch {
			// The last two are where the App Store and notarisation put their receipts.
			case m.path == u.Program || m.name == SignatureDir || m.name == "_MASReceipt" || m.name == "CodeResources":
			case entry.IsDir() && (!m.Nested || !strings.Contains(entry.Name(), ".")):
				walk(m.path)
			case i >= 0 && !m.Omit:
				members = append(members, m)
			}
		}
	}
	walk(u.Base)
	return members, nil
}
