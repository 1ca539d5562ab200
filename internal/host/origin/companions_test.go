package origin

import (
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func companionNames(packages []*Package) string {
	var names []string
	for _, pkg := range packages {
		names = append(names, pkg.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestCompanionsOfDeb(t *testing.T) {
	w := testkit.New(t)
	var status strings.Builder
	for _, fields := range []string{
		"app\nDepends: libapp (>= 1), absent | other:any\nRecommends: dictionary",
		"libapp\nSource: app (1.0)\nDepends: app-data", "app-data\nSource: app\nDepends: app", "app-extras\nSource: app",
		"other\nDepends: far", "far", "words\nProvides: dictionary",
	} {
		status.WriteString("Package: " + fields + "\nStatus: install ok installed\n\n")
	}
	w.Write("root/var/lib/dpkg/status", status.String())
	w.Write("root/var/lib/dpkg/info/app.list", "/usr\n/usr/app\n")
	d := openRoot(w)
	app, companions := owner(d, "/usr/app"), d.Companions()
	for recommended, want := range map[bool]string{false: "app app-data libapp other", true: "app app-data libapp other words"} {
		if got := companionNames(companions.Of(app, recommended)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if files := companions.Files(app); !slices.Contains(files, "/usr/app") {
		t.Errorf("got the files %q", files)
	}
}

func TestCompanionsOfRPM(t *testing.T) {
	w := testkit.New(t, "rpmbuild", "rpm")
	w.Write("app.spec", `Name: app
Version: 1
Release: 1
License: MIT
Summary: test
BuildArch: noarch
%description
%package data
Summary: test
%description data
%install
mkdir -p %{buildroot}/usr; touch %{buildroot}/usr/app %{buildroot}/usr/table
%files
/usr/app
%files data
/usr/table
`)
	w.Sh(`rpmbuild --quiet -bb --define "_topdir $PWD/top" app.spec; rpm --dbpath $PWD/root/var/lib/rpm -i --justdb --nodeps top/RPMS/*/*.rpm`)
	d := openRoot(w)
	companions := d.Companions()
	if got := companionNames(companions.Of(owner(d, "/usr/app"), false)); got != "app app-data" {
		t.Errorf("got %q", got)
	}
	if files := companions.Files(owner(d, "/usr/table")); !slices.Equal(files, []string{"/usr/table"}) {
		t.Errorf("got the files %q", files)
	}
}
