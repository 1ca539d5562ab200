package origin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

// openRoot opens the workspace's directory "root" as a whole system.
func openRoot(w *testkit.Workspace) *Database {
	return Open(vfs.NewRoot(vfs.Dir(w.Path("root"))), "")
}

func owner(d *Database, name string) *Package { return d.Owners([]string{name})[name] }

func describe(pkg *Package) string {
	if pkg == nil {
		return "unowned"
	}
	return fmt.Sprint(pkg.Manager, " ", pkg.Name, " ", pkg.Version, " ", pkg.Upstream, " ", pkg.Arch)
}

// checkOwners asks for all paths at once, and then for each alone.
func checkOwners(t *testing.T, open func() *Database, want map[string]string) {
	t.Helper()
	var paths []string
	for name := range want {
		paths = append(paths, name)
	}
	together := open().Owners(paths)
	for name, want := range want {
		if got, alone := describe(together[name]), describe(owner(open(), name)); got != want || alone != want {
			t.Errorf("%s: got %q, alone %q, want %q", name, got, alone, want)
		}
	}
}

// describeLicense gives the name, and each file as NAME=TEXT.
func describeLicense(d *Database, license License) string {
	parts := []string{license.Name}
	for _, file := range license.Files {
		text, _, _ := strings.Cut(string(d.read(file.Entry.Path)), "\n")
		if file.Common {
			text += " (common)"
		}
		parts = append(parts, file.Name+"="+text)
	}
	return strings.Join(parts, "; ")
}

func checkLicense(t *testing.T, d *Database, name, want string) {
	t.Helper()
	if got := describeLicense(d, d.License(owner(d, name), name)); got != want {
		t.Errorf("%s: got licence %q, want %q", name, got, want)
	}
}
