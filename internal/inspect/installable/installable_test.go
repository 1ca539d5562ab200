package installable

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

// A package is written as "NAME VERSION; FIELD: VALUE; /path=content; /link->target".
type scenario struct {
	// candidates are installed together, and want lists the severities and codes of their problems.
	candidates, want string
	// accepted marks a warning of what the package manager lets pass.
	accepted bool
}

// buildScript returns commands that put a package's files into a directory.
func buildScript(dir, description string) (script, name, version string, fields []string) {
	parts := strings.Split(description, "; ")
	name, version, _ = strings.Cut(parts[0], " ")
	script = "mkdir -p " + dir + "\n"
	for _, part := range parts[1:] {
		file, content, isFile := strings.Cut(part, "=")
		link, to, isLink := strings.Cut(part, "->")
		switch {
		case part[0] != '/':
			fields = append(fields, part)
		case isLink:
			script += fmt.Sprintf("mkdir -p $(dirname %[1]s); ln -s %[2]s %[1]s\n", dir+link, to)
		case isFile:
			script += fmt.Sprintf("mkdir -p $(dirname %[1]s); echo %[2]s >%[1]s\n", dir+file, content)
		}
	}
	return script, name, version, fields
}

func buildDeb(w *testkit.Workspace, file, description string) {
	script, name, version, fields := buildScript(file+".d", description)
	if !strings.Contains(description, "Architecture:") {
		fields = append(fields, "Architecture: amd64")
	}
	w.Write(file+".d/DEBIAN/control", fmt.Sprintf("Package: %s\nVersion: %s\nMaintainer: m\nDescription: d\n%s\n", name, version, strings.Join(fields, "\n")))
	w.Sh(script + "dpkg-deb -Znone --root-owner-group -b " + file + ".d " + file)
}

func buildRPM(w *testkit.Workspace, file, description string) {
	script, name, version, fields := buildScript(file+".d", description)
	w.Write(file+".spec", fmt.Sprintf("Name: %s\nVersion: %s\nRelease: 1\nSummary: s\nLicense: MIT\nAutoReqProv: no\nBuildArch: noarch\n%s\n"+
		"%%description\n%%install\ncp -a %s/. %%buildroot\n%%files -f %[4]s.list\n", name, version, strings.Join(fields, "\n"), w.Path(file+".d")))
	w.Sh(script + `(cd ` + file + `.d; echo '%defattr(-,root,root)'; find . ! -type d | cut -c2-) >` + file + `.d.list
		rpmbuild --quiet -bb -D "_topdir $PWD/top" -D "_rpmdir $PWD" -D '_rpmfilename ` + file + `' -D '__os_install_post %nil' ` + file + `.spec`)
}

// judge compares our problems with what is wanted, and with a package manager's command.
func judge(t *testing.T, w *testkit.Workspace, scenarios []scenario, build func(w *testkit.Workspace, file, description string), command string) {
	root, err := target.Open(t.Context(), w.Path("root"))
	if err != nil {
		t.Fatal(err)
	}
	view, err := root.View(t.Context(), arch.Named("amd64"))
	if err != nil {
		t.Fatal(err)
	}
	for i, s := range scenarios {
		var candidates []*Candidate
		var files []string
		for j, description := range strings.Split(s.candidates, " + ") {
			file := fmt.Sprintf("p%d-%d", i, j)
			build(w, file, description)
			opened, err := archive.Open(t.Context(), w.Path(file), "")
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = opened.Close() })
			candidates = append(candidates, &Candidate{Package: opened.Package, Format: pkgmeta.Format(opened.Kind), Label: file, Files: opened.Tree})
			files = append(files, "./"+file)
		}
		var got []string
		passes := true
		for j, candidate := range candidates {
			problems, _ := System{Name: "root", View: view}.Check(t.Context(), candidate, slices.Delete(slices.Clone(candidates), j, j+1))
			for _, p := range problems {
				got = append(got, string(p.Severity)+" "+p.Code)
				passes = passes && (p.Severity == note || p.Severity == warning && s.accepted)
			}
		}
		output, installs := w.Try(command + " " + strings.Join(files, " "))
		if strings.Join(got, ", ") != s.want || passes != installs {
			t.Errorf("%s: got %q, want %q; the package manager says %v:\n%s", s.candidates, got, s.want, installs, output)
		}
	}
}

const (
	unmet    = "error unmet-dependency"
	lacking  = "warning prerequisite"
	conflict = "error package-conflict"
	clash    = "error path-conflict"
	replaced = "note replaced-package"
)

func TestVerdictEqualsDpkg(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "dpkg", "dpkg-deb", "dpkg-divert")
	if strings.TrimSpace(w.Sh("dpkg --print-architecture")) != "amd64" {
		testkit.Unavailable(t, "the packages are for amd64")
	}
	const dpkg = `PATH=$PATH:/usr/sbin:/sbin dpkg --force-not-root --force-unsafe-io --log=/dev/null `
	w.Sh("mkdir -p root/var/lib/dpkg/{info,updates} root/usr/bin; ln -s usr/bin root/bin; touch root/var/lib/dpkg/status")
	for i, description := range []string{
		"dpkg 1; Essential: yes",
		"lib 1:2.0-3; Provides: virtual, api (= 5); /usr/lib/lib=1; /usr/share/lib/data=1",
		"user 1; Depends: lib (<< 1:3); /usr/bin/user=1",
		"tool 1; Multi-Arch: allowed; Conflicts: enemy; Breaks: frail (<< 2); Replaces: older; /usr/bin/tool=1",
		"spare 1; Provides: mailer; /usr/bin/spare=1",
		"diverted 1; /usr/bin/diverted=1",
		"removed 1; /usr/bin/removed=1",
	} {
		buildDeb(w, fmt.Sprint("base", i), description)
	}
	w.Sh(dpkg + `--root=$PWD/root -i base?; ` + dpkg + `--root=$PWD/root -r removed
		dpkg-divert --admindir=$PWD/root/var/lib/dpkg --instdir=$PWD/root --package wrapper --rename --add /usr/bin/diverted`)
	buildDeb(w, "half", "half 1")
	w.Sh(dpkg + "--root=$PWD/root --unpack half")
	judge(t, w, []scenario{
		{candidates: "app 1; Depends: lib (>= 1:2.0), virtual, api (>= 5), absent | tool:any; Pre-Depends: dpkg"},
		{candidates: "app 1; Depends: lib (>= 9)"},
		{candidates: "app 1; Depends: lib (>= 1:2.0-4)", want: unmet},
		{candidates: "app 1; Pre-Depends: lib (<< 3)", want: unmet},
		{candidates: "app 1; Depends: api (>> 5)", want: unmet},
		{candidates: "app 1; Depends: absent", want: lacking},
		{candidates: "app 1; Depends: removed", want: lacking},
		{candidates: "app 1; Depends: half", want: lacking},
		{candidates: "app 1; Depends: virtual (>= 1)", want: lacking},
		{candidates: "app 1; Depends: lib:any", want: lacking},
		{candidates: "app 1; Depends: lib (>= 2:0) | absent", want: lacking},
		{candidates: "app 1; Architecture: all; Depends: lib"},
		{candidates: "app 1; Architecture: arm64", want: "error wrong-architecture"},
		{candidates: "app 1; Depends: friend (= 1) + friend 1; Depends: app"},
		{candidates: "app 1; Depends: friend (= 2) + friend 1", want: unmet},
		{candidates: "app 1; Conflicts: friend + friend 1", want: conflict},
		{candidates: "app 1; /x=1 + friend 1; /x=1", want: clash},
		{candidates: "app 1; Conflicts: lib (<< 1:2), app; Breaks: tool (>> 1)"},
		{candidates: "app 1; Conflicts: spare", want: conflict},
		{candidates: "app 1; Conflicts: mailer; Provides: mailer", want: conflict},
		{candidates: "app 1; Breaks: spare; Replaces: spare", want: conflict},
		{candidates: "enemy 1", want: conflict},
		{candidates: "app 1; Provides: enemy", want: conflict},
		{candidates: "frail 1", want: conflict},
		{candidates: "frail 2"},
		{candidates: "app 1; Conflicts: spare; Replaces: spare; /usr/bin/spare=2", want: replaced},
		{candidates: "enemy 1; Replaces: tool", want: replaced},
		{candidates: "app 1; Conflicts: lib; Replaces: lib", want: replaced + ", " + conflict},
		{candidates: "app 1; Conflicts: lib; Replaces: lib; Provides: lib (= 1:2.5)", want: replaced},
		{candidates: "app 1; Conflicts: dpkg; Replaces: dpkg", want: "warning replaced-package", accepted: true},
		{candidates: "lib 1:2.1; /usr/lib/lib=2"},
		{candidates: "lib 1:3", want: "warning package-conflict", accepted: true},
		{candidates: "app 1; /usr/bin/tool=1", want: clash},
		{candidates: "app 1; /usr/bin/tool/inner=1", want: clash},
		{candidates: "app 1; /usr/share/lib=1", want: clash},
		{candidates: "app 1; /usr/share/lib->elsewhere"},
		{candidates: "app 1; Replaces: tool (<< 2); /usr/bin/tool=2"},
		{candidates: "app 1; Replaces: tool (<< 1); /usr/bin/tool=2", want: clash},
		{candidates: "older 1; /usr/bin/tool=2"},
		{candidates: "app 1; /bin/tool=2", want: "warning path-conflict", accepted: true},
		{candidates: "app 1; /usr/bin/removed=2"},
		{candidates: "wrapper 1; /usr/bin/diverted=2"},
		{candidates: "app 1; /usr/bin/diverted=2", want: clash},
	}, buildDeb, "rm -rf copy; cp -a root copy; "+dpkg+"--root=$PWD/copy -i")
}

func TestVerdictEqualsRPM(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "rpm", "rpmbuild")
	const rpm = "rpm --dbpath $PWD/root/var/lib/rpm "
	for i, description := range []string{
		"lib 2.0; Epoch: 1; Provides: virtual, api = 5, libx.so.1()(64bit), libx.so.1(X_1)(64bit); /opt/t/lib=1; /opt/t/link->lib",
		"user 1; Requires: lib < 1:3",
		"tool 1; Conflicts: enemy; Obsoletes: older; /opt/t/tool=1",
		"spare 1; /opt/t/spare=1",
	} {
		buildRPM(w, fmt.Sprint("base", i), description)
	}
	w.Sh("mkdir -p root/var/lib/rpm; for d in base?.d; do cp -a $d/. root; done; " + rpm + "--justdb -i ./base?")
	judge(t, w, []scenario{
		{candidates: "app 1; Requires: lib >= 9, lib = 1:2.0, virtual > 3, api = 5-7, /opt/t/tool, libx.so.1(X_1)(64bit)"},
		{candidates: "app 1; Requires: (lib >= 1:2 with lib < 1:3), (absent or tool), (absent if nobody), (tool if lib else absent), (lib without tool)"},
		{candidates: "app 1; Requires: lib < 3", want: unmet},
		{candidates: "app 1; Requires: lib > 1:2.0", want: unmet},
		{candidates: "app 1; Requires: libx.so.1(X_2)(64bit)", want: unmet},
		{candidates: "app 1; Requires: (lib >= 1:2.1 with lib < 1:3)", want: unmet},
		{candidates: "app 1; Requires: (lib with tool)", want: lacking},
		{candidates: "app 1; Requires: (absent if lib)", want: lacking},
		{candidates: "app 1; Requires: /opt/t/absent, liby.so.1(Y_1)(64bit)", want: lacking},
		{candidates: "app 1; Requires: friend = 1, /opt/t/friend + friend 1; /opt/t/friend=1"},
		{candidates: "app 1; Conflicts: api > 5, (tool and absent)"},
		{candidates: "app 1; Conflicts: (tool and lib)", want: conflict},
		{candidates: "app 1; Conflicts: virtual", want: conflict},
		{candidates: "enemy 1", want: conflict},
		{candidates: "older 1", want: conflict},
		{candidates: "app 1; Obsoletes: spare; /opt/t/spare=2", want: replaced},
		{candidates: "lib 3; Epoch: 1", want: conflict},
		{candidates: "tool 0.9", want: conflict},
		{candidates: "app 1; /opt/t/tool=1; /opt/t/link->lib"},
		{candidates: "app 1; /opt/t/tool=2", want: clash},
		{candidates: "app 1; /opt/t/x=1 + friend 1; /opt/t/x=2", want: clash},
	}, buildRPM, rpm+"--test -U")
}
