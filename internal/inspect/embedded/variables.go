package embedded

// Most programs that hold a path also read a variable that replaces it. Its name
// is among their strings, usually close to the path, and tends to repeat a word
// of the path or to end in one such as DIR.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules"
)

var (
	pathEnding = regexp.MustCompile(`(DIRS?|DIRECTORY|PATH|HOME|ROOT|PREFIX|FILE|DATA|LIB|LIBRARY|MODULES|PLUGINS)$`)
	// fillers may stand beside a path's words in a variable that is named after it.
	fillers     = regexp.MustCompile(`^(_|PKG|DATA|DIRS?|DIRECTORY|PATH|FILE|LIB|LIBRARY|EXEC)*$`)
	versionDirs = regexp.MustCompile(`(/[0-9.]+)+$`)
	pathWord    = regexp.MustCompile(`[A-Z][A-Z0-9]+`)
	// commonWords are in too many paths to tie one to a variable.
	commonWords = []string{"USR", "LOCAL", "SHARE", "LIB", "LIB64", "BIN", "VAR", "ETC", "OPT", "X86", "LINUX", "GNU", "MISC", "TMP", "SO"}
)

// Variable is a name in a file's strings that may be that of an environment
// variable, and may replace a path.
type Variable struct {
	Name string
	// isNamesake is set if the name holds only the path's words and fillers, as
	// M4 does for /usr/bin/m4, and BISON_PKGDATADIR for /usr/share/bison.
	isNamesake bool
	sharesWord bool
	endsAsPath bool
	// isTail is set if the name is only the end of another.
	isTail   bool
	distance int64 // from the path, in bytes
}

// A compiler keeps the strings of one function together, and a linker those of one file.
const (
	sameFunction   = 256
	sameSourceFile = 16 << 10
)

// signs counts what speaks for the variable.
func (v Variable) signs() (count int) {
	for _, sign := range []bool{v.isNamesake, v.sharesWord, v.endsAsPath, v.distance <= sameFunction} {
		if sign {
			count++
		}
	}
	if v.isTail {
		count--
	}
	return count
}

// LikelyVariable returns the variable that a reference's own file seems to read
// in its place, or "". A wrong guess costs the user more than none.
func (h *Host) LikelyVariable(ctx context.Context, r Reference) (string, error) {
	all, err := h.Variables(ctx, []File{r.File}, r.Named)
	_, inner := h.split(r.Named)
	words, isDir := wordsOf(path.Base(versionDirs.ReplaceAllString(inner, ""))), h.isDir(r.Named)
	var namesakes, others []string
	for _, v := range all {
		switch isAboutIt := judgeName(v.Name, words).sharesWord && !v.isTail && v.distance <= sameSourceFile; {
		case !isAboutIt:
		case !isDir && slices.Contains(words, strings.TrimSuffix(v.Name, "FILE")), isDir && v.isNamesake && v.endsAsPath:
			namesakes = append(namesakes, v.Name)
		case isDir && v.endsAsPath:
			others = append(others, v.Name)
		}
	}
	switch {
	case len(namesakes) == 1:
		return namesakes[0], err
	case len(namesakes) == 0 && len(others) == 1 && strings.HasSuffix(others[0], "DIR"):
		return others[0], err
	}
	return "", err
}

func (h *Host) isDir(named string) bool {
	source := h.Source(named)
	return source != "" && h.root.Real(source+"/.") != ""
}

// Variables returns the names in some files that may replace a path, the likeliest first.
func (h *Host) Variables(ctx context.Context, files []File, named string) ([]Variable, error) {
	var all []Variable
	for _, file := range files {
		found, err := h.variablesIn(ctx, file, named)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, vfs.Cause(err))
		}
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b Variable) int {
		return cmp.Or(b.signs()-a.signs(), cmp.Compare(a.distance, b.distance), strings.Compare(a.Name, b.Name))
	})
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(v Variable) bool {
		isRepeated := seen[v.Name]
		seen[v.Name] = true
		return isRepeated
	}), nil
}

func (h *Host) variablesIn(ctx context.Context, file File, named string) ([]Variable, error) {
	mentions, err := h.mentions(ctx, file)
	if err != nil {
		return nil, err
	}
	mentions = slices.DeleteFunc(mentions, func(m mention) bool { return !h.leadsTo(m, named) })
	_, inner := h.split(named)
	if len(mentions) > 0 {
		inner += "/" + strings.TrimPrefix(rules.Stem(file.Name), "lib")
	}
	words, isDir := wordsOf(inner), h.isDir(named)

	found := map[string]Variable{}
	consider := func(name string, offset int64, isTail bool) {
		v := judgeName(name, words)
		v.isTail = isTail
		for _, m := range mentions {
			v.distance = min(v.distance, max(m.offset-offset, offset-m.offset))
		}
		// In a file that does not hold the path, only its name speaks for a variable.
		isTied := len(mentions) > 0 && v.signs() > 0 || v.isNamesake || v.endsAsPath && (v.sharesWord || !file.Vendored)
		if !isTied || rules.IsSystemVariable(name) || isDir && strings.HasSuffix(name, "FILE") {
			return
		}
		if earlier, known := found[name]; !known || !isTail && (earlier.isTail || v.distance < earlier.distance) {
			found[name] = v
		}
	}
	err = readStrings(ctx, file.Content, func(w window) {
		w.capitalWords(func(name string, offset int64) {
			consider(name, offset, false)
			// A linker keeps UNITSFILE as the tail of MYUNITSFILE.
			for _, word := range words {
				if i := strings.Index(name, word); i > 0 && !w.isScript && pathEnding.MatchString(name) {
					consider(name[i:], offset+int64(i), true)
				}
			}
		})
	})
	return slices.Collect(maps.Values(found)), err
}

// wordsOf returns the words of a path in capitals, the longest first. TCL8 gives TCL too.
func wordsOf(name string) (words []string) {
	const shortestStem = 3
	for _, word := range pathWord.FindAllString(strings.ToUpper(name), -1) {
		words = append(words, word)
		if stem := strings.TrimRight(word, "0123456789"); stem != word && len(stem) >= shortestStem {
			words = append(words, stem)
		}
	}
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(commonWords, word) })
}

func judgeName(name string, words []string) Variable {
	v := Variable{Name: name, endsAsPath: pathEnding.MatchString(name), distance: math.MaxInt64}
	rest := name
	for _, word := range words {
		v.sharesWord = v.sharesWord || strings.HasPrefix(name, word) || strings.Contains(name, "_"+word)
		rest = strings.ReplaceAll(rest, word, "")
	}
	v.isNamesake = v.sharesWord && fillers.MatchString(rest)
	return v
}

// leadsTo reports whether a program could build a path from a mention.
func (h *Host) leadsTo(m mention, named string) bool {
	start := path.Clean(m.path)
	return !h.IsShared(start) && (strings.HasPrefix(named, start) || strings.HasPrefix(start, named))
}

// capitalWords finds the words such as APP_DIR. In a binary each is a string of its own.
func (w window) capitalWords(visit func(word string, offset int64)) {
	const longest = 64
	isWordByte := func(c byte) bool { return 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' }
	isBoundary := func(at int) bool {
		if at < 0 || at >= len(w.data) {
			return true
		}
		c := w.data[at]
		return c == 0 || w.isScript && !isWordByte(c) && (c < 'a' || c > 'z')
	}
	for start := w.from; start < w.to; start++ {
		if c := w.data[start]; c < 'A' || c > 'Z' {
			continue
		}
		end := start
		for end < len(w.data) && isWordByte(w.data[end]) {
			end++
		}
		// A linker may keep a name as the tail of another string, such as "set APP_DIR".
		startsWord := isBoundary(start-1) || w.data[start-1] == ' ' || w.data[start-1] == '$'
		if end-start >= 2 && end-start <= longest && startsWord && isBoundary(end) {
			visit(string(w.data[start:end]), w.offset+int64(start))
		}
		start = end
	}
}
