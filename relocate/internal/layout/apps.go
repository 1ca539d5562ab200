package layout

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// A macOS app is moved on its own, so it has to hold all that it loads. A library
// that two apps need, or an app and a program in bin, is shipped once for each.

// Apps sends what each app needs from outside into that app. It runs before
// Prefix, which adds those binaries to the tree.
func Apps(_ context.Context, _ *source.Build, bundle *plan.Bundle) error {
	members, inSomeApp := map[string][]*plan.Binary{}, map[*plan.Binary]bool{}
	for _, b := range bundle.Binaries {
		if b.App != "" && members[b.App] == nil {
			members[b.App] = closure(bundle, b.App, func(other *plan.Binary) bool { return other.App == b.App })
			for _, member := range members[b.App] {
				inSomeApp[member] = true
			}
		}
	}
	if len(members) == 0 {
		return nil
	}
	taken := map[*plan.Binary]bool{}
	for _, b := range closure(bundle, "", func(b *plan.Binary) bool { return !inSomeApp[b] }) {
		taken[b] = true
	}
	// All copies are made before any binary changes.
	var apps []*app
	for _, dir := range slices.Sorted(maps.Keys(members)) {
		a := &app{bundle: bundle, dir: dir, members: members[dir], own: map[*plan.Binary]*plan.Binary{}}
		for _, b := range a.members {
			if a.own[b] = b; taken[b] {
				a.own[b] = new(*b)
				a.own[b].Aliases = slices.Clone(b.Aliases)
				bundle.Binaries = append(bundle.Binaries, a.own[b])
			}
			taken[b] = true
		}
		apps = append(apps, a)
	}
	frameworks := frameworksOf(bundle.Binaries)
	for _, a := range apps {
		if err := a.fill(); err != nil {
			return err
		}
	}
	removeUnused(bundle, frameworks)
	return nil
}

// isMovable reports whether a binary has no place that the user gave it.
func isMovable(b *plan.Binary) bool { return !b.Kept || b.Framework != "" }

// closure returns some binaries with the movable ones that they load, and those
// that recipes ship for an app, or for "" outside any.
func closure(bundle *plan.Bundle, app string, isStart func(*plan.Binary) bool) []*plan.Binary {
	held, ofRecipe := map[*plan.Binary]bool{}, map[*plan.Binary]bool{}
	var queue []*plan.Binary
	add := func(b *plan.Binary) {
		if b != nil && !held[b] && (isMovable(b) || isStart(b)) {
			held[b], queue = true, append(queue, b)
		}
	}
	for _, use := range bundle.RecipeUses {
		for _, file := range use.Files {
			if ofRecipe[file.Binary] = true; use.App == app {
				add(file.Binary)
			}
		}
	}
	for _, b := range lists.Filter(bundle.Binaries, isStart) {
		add(b)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		b := queue[0]
		for _, n := range b.Needs {
			add(n.Provider)
		}
		for _, other := range bundle.Binaries {
			isPlugin := other.Plugin != nil && !ofRecipe[other] && (other.Plugin.Host == b || slices.Contains(other.Plugin.Openers, b))
			if isPlugin || b.Framework != "" && other.Framework == b.Framework {
				add(other)
			}
		}
	}
	return lists.Filter(bundle.Binaries, func(b *plan.Binary) bool { return held[b] })
}

// An app is one that is being filled.
type app struct {
	bundle  *plan.Bundle
	dir     string
	members []*plan.Binary
	// own maps each member to the binary that this app holds: itself, or a copy.
	own map[*plan.Binary]*plan.Binary
}

func (a *app) ownOr(b *plan.Binary) *plan.Binary { return cmp.Or(a.own[b], b) }

func (a *app) fill() error {
	for _, framework := range frameworksOf(slices.Collect(maps.Values(a.own))) {
		if err := a.copyFramework(framework); err != nil {
			return err
		}
	}
	var outside []string
	for _, member := range a.members {
		b := a.own[member]
		a.redirect(b)
		a.place(b)
		for _, n := range b.Needs {
			if n.Provider != nil && !isMovable(n.Provider) && n.Provider.App != a.dir {
				outside = lists.AppendNew(outside, n.Provider.Path)
			}
		}
	}
	for _, use := range a.bundle.RecipeUses {
		for i := range use.Files {
			if file := &use.Files[i]; use.App == a.dir && a.own[file.Binary] != nil {
				file.Binary = a.own[file.Binary]
				if isMovable(file.Binary) && !file.Part.KeepPosition && !file.Part.Stays && file.Binary.Framework == "" {
					file.Binary.Dir = path.Dir(file.Path())
				}
			}
		}
	}
	a.bundle.SayOfFiles(verify.Note, code.OutsideTree, outside, "loaded by "+a.dir+" from outside it, so the app works only inside this tree",
		"for an app that can be moved alone, pack it alone")
	return nil
}

// redirect makes a binary load the app's own copies.
func (a *app) redirect(b *plan.Binary) {
	b.Needs = slices.Clone(b.Needs)
	for i, n := range b.Needs {
		if own := a.ownOr(n.Provider); own != n.Provider {
			b.Needs[i] = new(*n)
			b.Needs[i].Library = new(*n.Library)
			b.Needs[i].Provider = own
			a.bundle.Needed = append(a.bundle.Needed, b.Needs[i].Library)
		}
	}
	if b.Plugin == nil {
		return
	}
	b.Plugin = new(*b.Plugin)
	b.Plugin.Host = a.ownOr(b.Plugin.Host)
	var own []*plan.Binary
	for _, opener := range b.Plugin.Openers {
		if a.own[opener] != nil {
			own = append(own, a.own[opener])
		}
	}
	b.Plugin.Openers = own
	if host := b.Plugin.Host; host != nil && isMovable(b) && !slices.Contains(slices.Collect(maps.Values(a.own)), host) {
		b.Plugin.Host = nil // it was tried in the program of another app
	}
}

func (a *app) frameworksDir() string { return a.dir + "/Contents/Frameworks" }

func (a *app) place(b *plan.Binary) {
	b.App, b.Dir = a.dir, ""
	keepsPosition := func(opener *plan.Binary) bool {
		_, near := b.Plugin.OffsetFrom(opener)
		return near && isMovable(opener)
	}
	switch {
	case b.Framework != "":
		b.Path = path.Join(a.frameworksDir(), vfs.Relative(path.Dir(b.Framework), b.Path))
		b.Framework = path.Join(a.frameworksDir(), path.Base(b.Framework))
	case b.Kept, slices.ContainsFunc(openers(b), keepsPosition):
	case b.Plugin != nil:
		b.Dir = a.dir + "/Contents/PlugIns"
	default:
		b.Dir = a.frameworksDir()
	}
}

func (a *app) copyFramework(framework string) error {
	tree := a.bundle.Tree
	for _, name := range namesBelow(tree, framework) {
		if err := tree.Add(path.Join(a.frameworksDir(), vfs.Relative(path.Dir(framework), name)), tree.Get(name), tree.File(name).Source); err != nil {
			return err
		}
	}
	return nil
}

func namesBelow(tree *plan.Tree, dir string) (names []string) {
	for name := range tree.All() {
		if vfs.Contains(dir, name) {
			names = append(names, name)
		}
	}
	return names
}

func frameworksOf(binaries []*plan.Binary) (places []string) {
	for _, b := range binaries {
		if b.Framework != "" {
			places = lists.AppendNew(places, b.Framework)
		}
	}
	slices.Sort(places)
	return places
}

// removeUnused takes the frameworks that only apps need from the private directory.
func removeUnused(bundle *plan.Bundle, frameworks []string) {
	used := frameworksOf(bundle.Binaries)
	for _, name := range frameworks {
		if slices.Contains(used, name) {
			continue
		}
		bundle.Tree.Remove(name)
		for dir := path.Dir(name); dir != "." && len(namesBelow(bundle.Tree, dir)) == 1 && bundle.Tree.File(dir).Source == ""; dir = path.Dir(dir) {
			bundle.Tree.Remove(dir)
		}
	}
}
