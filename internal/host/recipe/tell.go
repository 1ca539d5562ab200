package recipe

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

const (
	// maxRewrittenSize is far above any real index of modules.
	maxRewrittenSize = 16 << 20
	// condaPrefixLength is that of the placeholder which conda builds with.
	condaPrefixLength = 255
	originWord        = "$ORIGIN"
)

// Instructions is what tells a runtime where its files are.
type Instructions struct {
	// Written holds new files, and Rewritten new contents for files of the parts.
	Written, Rewritten []Text
	Edits              []Edit
	Variables          []Variable
	// Unset lists the variables that no shipped program can be given, as NAME=VALUE.
	Unset []string
	// Problems says what else could not be done.
	Problems []string
}

// Text is the contents of a file of the tree.
type Text struct {
	Path string
	Data []byte
}

// Tell works out the instructions, once every binary has its place.
func (u *Use) Tell(layout Layout) (*Instructions, error) {
	t := &teller{Use: u, layout: layout, triggers: layout.triggersOf(u), told: map[*Binary]bool{}}
	for _, trigger := range t.triggers {
		t.told[trigger] = u.PrivatePrefix && trigger.Program
	}
	t.writeFiles()
	for _, step := range []func() error{t.rewriteFiles, t.editTriggers, t.setVariables} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &t.out, nil
}

type teller struct {
	*Use
	layout, triggers Layout
	// told marks the programs that need no variable, as their position serves.
	told map[*Binary]bool
	out  Instructions
}

// fillFrom spells each place of a template from a directory of the tree.
func (t *teller) fillFrom(dir, template string) (string, bool) {
	return fill(template, func(name string) (string, bool) {
		place, ok := t.placeOf(name)
		return vfs.Relative(dir, place), ok
	})
}

func (t *teller) writeFiles() {
	for _, file := range t.Write {
		if t.App != "" && file.InApp != "" {
			t.writeInApp(file)
			continue
		}
		if !file.BesideProgram {
			name := path.Join(t.privateDir, file.File)
			t.write(name, path.Dir(name), file.Text)
			continue
		}
		for _, program := range t.triggers.programs() {
			// Anywhere else, other software would read the file too.
			if t.WritesBesidePrograms() && vfs.Contains(cmp.Or(t.App, t.privateDir), program.Path) {
				name := path.Join(path.Dir(program.Path), file.File)
				t.write(name, path.Dir(name), file.Text)
				t.told[program] = true
			}
		}
	}
}

// writeInApp gives the file to the app, and to each app inside it that loads a trigger.
func (t *teller) writeInApp(file manifest.RecipeFile) {
	if !slices.ContainsFunc(t.Parts, (*Part).IsShipped) {
		return
	}
	for _, program := range t.triggers.programs() {
		if contents, isMain := strings.CutSuffix(path.Dir(program.Path), "/MacOS"); isMain {
			t.write(path.Join(contents, file.InApp), contents, file.Text)
			t.told[program] = true
		}
	}
}

// write spells places from dir, and leaves out the lines that name a part which is not shipped.
func (t *teller) write(name, dir, template string) {
	if slices.ContainsFunc(t.out.Written, func(file Text) bool { return file.Path == name }) {
		return
	}
	var data []byte
	for line := range strings.SplitSeq(template, "\n") {
		if filled, ok := t.fillFrom(dir, line); ok {
			data = append(data, filled+"\n"...)
		}
	}
	t.out.Written = append(t.out.Written, Text{name, data})
}

func (t *teller) rewriteFiles() error {
	for _, part := range t.Parts {
		if !part.IsShipped() || len(part.Rewrite) == 0 {
			continue
		}
		for _, file := range part.Files {
			if err := t.rewrite(part, file); err != nil {
				return fmt.Errorf("%s: %w", file.Source.Path, vfs.Cause(err))
			}
		}
	}
	return nil
}

func (t *teller) rewrite(part *Part, file File) error {
	rewrites := slices.DeleteFunc(slices.Clone(part.Rewrite), func(r manifest.RecipeRewrite) bool { return !isNamed(r.In, file.Name) })
	if len(rewrites) == 0 || file.SameAs != "" {
		return nil
	}
	data, err := t.root.ReadFile(file.Source.Path, maxRewrittenSize)
	if err != nil {
		return err
	}
	name := path.Join(part.Dest, file.Name)
	for _, rewrite := range rewrites {
		text, ok := t.fillFrom(path.Dir(name), rewrite.Text)
		if rewrite.RelativeTo != "" {
			openers := t.layout.named(rewrite.RelativeTo)
			if len(openers) == 0 {
				t.problem("%s cannot name the shipped modules, as %s is not shipped", name, rewrite.RelativeTo)
				continue
			}
			text, ok = t.spellFor(openers[0], rewrite.Text)
		}
		if ok {
			data = regexp.MustCompile(rewrite.Pattern).ReplaceAllLiteral(data, []byte(text))
		}
	}
	t.out.Rewritten = append(t.out.Rewritten, Text{name, data})
	return nil
}

// spellFor fills in a path that a binary will give to dlopen.
func (t *teller) spellFor(b *Binary, template string) (string, bool) {
	text, ok := t.fillFrom(path.Dir(b.Path), template)
	if ok && b.Origin == "" && strings.Contains(text, originWord) {
		t.problem("%s cannot be pointed at its modules, as its loader does not expand %s for dlopen", b.Path, originWord)
		return "", false
	}
	return strings.ReplaceAll(text, originWord, b.Origin), ok
}

func (t *teller) editTriggers() error {
	if len(t.Edits) == 0 {
		return nil
	}
	for _, trigger := range t.triggers {
		paths, err := statedPaths(vfs.HostContent(trigger.Source))
		if err != nil {
			return fmt.Errorf("%s: %w", trigger.Source.Path, vfs.Cause(err))
		}
		for _, edit := range t.Edits {
			// The system's prefix is the target's too.
			if t.site.system && strings.Contains(edit.Stated, "{"+prefixName+"}") {
				continue
			}
			pattern := t.site.glob(edit.Stated)
			for _, stated := range paths {
				if doublestar.MatchUnvalidated(pattern, stated.text) {
					t.edit(trigger, stated, edit)
				}
			}
		}
	}
	return nil
}

func (t *teller) edit(b *Binary, stated statedPath, wanted manifest.RecipeEdit) {
	text, ok := t.spellFor(b, wanted.Text)
	if wanted.CondaLength {
		// A path without room after it is not one that conda has shortened.
		text = padded(stated.text, len(stated.text)-len(t.site.prefix)+condaPrefixLength)
		ok = len(text) <= stated.room
	}
	edit := Edit{Path: b.Path, Old: stated.text, New: text}
	switch {
	case !ok || text == stated.text || slices.Contains(t.out.Edits, edit):
	case len(text) > stated.room:
		t.problem("%s still looks in %s, as %s is too long to take its place", b.Path, stated.text, text)
	default:
		t.out.Edits = append(t.out.Edits, edit)
	}
}

func (t *teller) problem(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(t.out.Problems, message) {
		t.out.Problems = append(t.out.Problems, message)
	}
}
