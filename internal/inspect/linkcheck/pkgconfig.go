package linkcheck

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxPCSize, mostFlags = 1 << 20, 2000

// A pcFile holds the fields of a pkg-config file, with variables expanded.
type pcFile map[string]string

var pcLine = regexp.MustCompile(`^\s*([\w.]+)\s*([:=])\s*(.*?)\s*$`)

func readPC(file place) pcFile {
	data, _ := file.root.ReadFile(file.path, maxPCSize)
	fields, variables := pcFile{}, map[string]string{"pcfiledir": path.Dir(file.path)}
	joined := strings.NewReplacer("\ufeff", "", "\\\r\n", " ", "\\\n", " ").Replace(string(data))
	budget := maxPCSize // each variable can double the one before
	for line := range strings.Lines(joined) {
		line, _, _ = strings.Cut(line, "#")
		match := pcLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		value := os.Expand(match[3], func(name string) string {
			if budget -= len(variables[name]); budget < 0 {
				return ""
			}
			return variables[name]
		})
		if match[2] == "=" {
			variables[match[1]] = value
		} else {
			fields[strings.ToLower(match[1])] = value
		}
	}
	return fields
}

func (pc pcFile) flags() []string {
	return strings.Fields(strings.ReplaceAll(pc["libs"]+" "+pc["libs.private"], `"`, ""))
}

var versionClause = regexp.MustCompile(`[<>=!]+\s*[^\s,]+|,`)

func (pc pcFile) requires() []string {
	return strings.Fields(versionClause.ReplaceAllString(pc["requires"]+" "+pc["requires.private"], " "))
}

// packageFlags returns what `pkg-config --static --libs` would for the package
// beside the archive that links it, and the required packages that are absent.
func (t *trial) packageFlags(name string) (flags, missing []string) {
	dirs := []place{t.here.join("pkgconfig"), t.here, t.here.join("../share/pkgconfig"), t.here.join("..")}
	own := findOwnPC(dirs, name)
	for _, dir := range strings.Split(os.Getenv("PKG_CONFIG_PATH"), ":") {
		if path.IsAbs(dir) {
			dirs = append(dirs, place{t.here.root, dir})
		}
	}
	for _, dir := range t.dirs {
		dirs = append(dirs, dir.join("pkgconfig"), dir.join("../share/pkgconfig"))
	}
	seen := map[string]bool{}
	for queue := []pcFile{own}; len(queue) > 0 && len(flags) <= mostFlags; queue = queue[1:] {
		flags = append(flags, queue[0].flags()...)
		for _, required := range queue[0].requires() {
			if seen[required] || len(missing) > mostFlags {
				continue
			}
			seen[required] = true
			if i := slices.IndexFunc(dirs, func(dir place) bool { return dir.join(required + ".pc").exists() }); i >= 0 && path.Base(required) == required {
				queue = append(queue, readPC(dirs[i].join(required+".pc")))
			} else {
				missing = append(missing, "the pkg-config package "+required)
			}
		}
	}
	return flags, missing
}

// findOwnPC returns the file whose first library is the archive. Its name need
// not be the library's: zlib.pc links -lz.
func findOwnPC(dirs []place, name string) (own pcFile) {
	for _, dir := range dirs {
		for _, entry := range dir.root.ReadDir(dir.path) {
			if path.Ext(entry.Name()) != ".pc" {
				continue
			}
			pc := readPC(dir.join(entry.Name()))
			libraries := slices.DeleteFunc(strings.Fields(pc["libs"]), func(flag string) bool { return !strings.HasPrefix(flag, "-l") && path.Ext(flag) != ".a" })
			switch i := slices.IndexFunc(libraries, func(flag string) bool { return linkName(flag) == name }); {
			case entry.Name() == name+".pc" || entry.Name() == "lib"+name+".pc":
				return pc
			case i == 0, i > 0 && own == nil:
				own = pc
			}
		}
	}
	return own
}
