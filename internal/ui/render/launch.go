package render

import (
	"fmt"
	"path"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// launchRows describes the stubs of a bundle's programs, as rows of its summary.
func launchRows(record *manifest.Record) (rows [][]string) {
	var portable []string
	var glibc string
	var variables []manifest.SetVariable
	programs := map[manifest.SetVariable][]string{}
	for _, launch := range record.Launches {
		if launch.Glibc != "" {
			portable, glibc = append(portable, launch.Programs...), launch.Glibc
		}
		for _, variable := range launch.Variables {
			variables, programs[variable] = lists.AppendNew(variables, variable), append(programs[variable], launch.Programs...)
		}
	}
	if len(portable) > 0 {
		rows = append(rows, []string{"portable", "", fmt.Sprintf("glibc %s where the host's is older, for %s", glibc, text.Some(portable, 2))})
	}
	for _, v := range variables {
		line := fmt.Sprintf("%s=%s (%s) for %s", v.Name, v.Value, v.Mode, text.Some(programs[v], 2))
		if v.PrivateName != "" {
			line += ", as " + v.PrivateName
		}
		if v.Reason != "" {
			line += ": " + v.Reason
		}
		rows = append(rows, []string{"variable", "", line})
	}
	return rows
}

// glibcDataSize adds up those of some files that lie with a shipped glibc.
func glibcDataSize(record *manifest.Record, sizes map[string]int64) (total int64) {
	libc := record.Library("libc.so.6")
	for name, size := range sizes {
		if libc != nil && libc.Fallback && vfs.Contains(path.Dir(libc.Path), name) {
			total += size
		}
	}
	return total
}
