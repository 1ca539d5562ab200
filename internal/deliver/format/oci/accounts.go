package oci

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// accounts are the users and groups of an image.
type accounts struct{ users, groups accountFile }

// An accountFile is /etc/passwd or /etc/group.
type accountFile struct {
	path    string
	numbers map[string]int
}

const (
	maxAccountFileSize = 16 << 20
	firstFreeNumber    = 1000
	nobody             = 65534
)

func readAccounts(root *vfs.Tree) accounts {
	read := func(path string) accountFile {
		file := accountFile{path, map[string]int{"root": 0}}
		data, _ := vfs.NewRoot(root).ReadFile(path, maxAccountFileSize) // an image need not have it
		for line := range strings.Lines(string(data)) {
			if fields := strings.SplitN(line, ":", 4); len(fields) == 4 {
				if number, err := strconv.Atoi(fields[2]); err == nil {
					file.numbers[fields[0]] = number
				}
			}
		}
		return file
	}
	return accounts{read("/etc/passwd"), read("/etc/group")}
}

// number returns the number that a name, or a number in writing, stands for.
func (f accountFile) number(name string) (int, error) {
	if number, known := f.numbers[name]; known {
		return number, nil
	}
	if number, err := strconv.Atoi(name); err == nil {
		return number, nil
	}
	return 0, fmt.Errorf("the image's %s has no %s; add the account to the base image, or use a number", f.path, name)
}

// newAccounts makes root, nobody, and a user and a group for each of names.
func newAccounts(names []string) accounts {
	numbers := map[string]int{"root": 0, "nobody": nobody}
	names = slices.Sorted(slices.Values(names))
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil && !slices.Contains(slices.Collect(maps.Values(numbers)), number) {
			numbers["user"+name] = number
		}
	}
	next := firstFreeNumber
	for _, name := range names {
		_, known := numbers[name]
		if _, err := strconv.Atoi(name); known || name == "" || err == nil {
			continue
		}
		for slices.Contains(slices.Collect(maps.Values(numbers)), next) {
			next++
		}
		numbers[name] = next
	}
	return accounts{accountFile{"/etc/passwd", numbers}, accountFile{"/etc/group", numbers}}
}

// files returns the contents of /etc/passwd and /etc/group. Everyone's home is
// /tmp, the one directory that all may write to.
func (a accounts) files() (passwd, group []byte) {
	numbers := a.users.numbers
	for _, name := range slices.SortedFunc(maps.Keys(numbers), func(a, b string) int { return numbers[a] - numbers[b] }) {
		passwd = fmt.Appendf(passwd, "%s:x:%d:%[2]d::/tmp:/sbin/nologin\n", name, numbers[name])
		group = fmt.Appendf(group, "%s:x:%d:\n", name, numbers[name])
	}
	return passwd, group
}
