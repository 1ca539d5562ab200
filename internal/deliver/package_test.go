package deliver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

// packageJob has awkward files below /opt/demo, and some in system directories.
func packageJob(t *testing.T, w *testkit.Workspace, format manifest.Format) *plan.Bundle {
	job := newJob(t, w, awkward(), format, manifest.Dir)
	config := regular(0o640, "setting\n")
	config.Config, config.Group = vfs.ConfigNoReplace, "daemon"
	put(t, job.Outside.Tree, "etc/demo/demo.conf", config)
	put(t, job.Outside.Tree, "usr/bin/demo", vfs.NewLink("/opt/demo/bin/demo"))
	job.Request.Prefix = "/opt/demo"
	return job
}

func TestDebInstallsVerifiesAndGoes(t *testing.T) {
	needRoot(t)
	for compression, member := range map[string]string{"": "data.tar.gz", "zstd:1": "data.tar.zst", "xz": "data.tar.xz", "none": "data.tar"} {
		w := testkit.New(t, "dpkg", "ar")
		job := packageJob(t, w, manifest.Deb)
		job.Request.Compression = compression
		mustWrite(t, job)
		expect(t, w, "ar t dist/*.deb", "debian-binary\ncontrol.tar.gz\n"+member)
		expect(t, w, dpkgInit+dpkg+"-i dist/*.deb >/dev/null; "+dpkg+"-V; stat -c '%U:%G %a' root/etc/demo/*", "root:daemon 640")
		expect(t, w, listing("root/opt/demo"), w.Sh(listing("dist/demo-1.0")))
		expect(t, w, "echo x | tee root/opt/demo/bin/demo >root/etc/demo/demo.conf; "+dpkg+"-V | sort",
			"??5??????   /opt/demo/bin/demo\n??5?????? c /etc/demo/demo.conf")
		expect(t, w, dpkg+"-r demo >/dev/null; cat root/etc/demo/*; "+dpkg+"-P demo >/dev/null; ls root", "x\nvar")
	}
}

func TestRPMInstallsVerifiesAndGoes(t *testing.T) {
	needRoot(t)
	for compression, payload := range map[string]string{"": "zstd", "gzip:1": "gzip", "xz": "xz", "none": "gzip"} {
		w := testkit.New(t, "rpm", "rpm2cpio")
		job := packageJob(t, w, manifest.RPM)
		job.Request.Compression = compression
		mustWrite(t, job)
		expect(t, w, "rpm -qp --qf '%{PAYLOADCOMPRESSOR} %{ARCHIVESIZE}' dist/*.rpm", payload+" "+w.Sh("rpm2cpio dist/*.rpm | wc -c"))
		expect(t, w, rpmTool+"-Kv dist/*.rpm | grep -c ': OK'", "4")
		w.Sh("mkdir -p root/etc; cp /etc/{passwd,group} root/etc")
		expect(t, w, rpmTool+"-i dist/*.rpm 2>&1 | sed '/^rpm: .*\\(Alien\\|assuming\\)/d'; "+rpmTool+"-V demo; stat -c '%U:%G %a' root/etc/demo/*", "root:daemon 640")
		expect(t, w, listing("root/opt/demo"), w.Sh(listing("dist/demo-1.0")))
		expect(t, w, rpmTool+"-qc demo; "+rpmTool+"-qf '/opt/demo/share/demo/a b.d/a b' --qf '%{NAME}'", "/etc/demo/demo.conf\ndemo")
		w.Sh(rpmTool + "-e demo")
		expect(t, w, "cd root; find etc opt usr | sort | xargs", "etc etc/group etc/passwd opt usr usr/bin")
	}
}

func TestMetadataStaysText(t *testing.T) {
	w := testkit.New(t, "dpkg-deb", "rpm")
	job := newJob(t, w, sample(), manifest.Deb, manifest.RPM)
	m := job.Request
	job.Arch, m.Version, m.Epoch = "ppc64le", "v2.0-rc1", "3"
	m.Description = "100%{name} $HOME {{.}} \\n\r\nDepends: \"x\"\r\n\r\nInstalled-Size: 0\r\n"
	m.Maintainer, m.Homepage, m.License = "Team <team@example.com>", "https://example.com/?a=%20&b", "MIT"
	m.Depends, m.Conflicts, m.Provides = manifest.List{"libc6 >= 2.17", "aa | bb"}, manifest.List{"old (<< 2)"}, manifest.List{"virtual = 1"}
	m.Replaces, m.Deb.Breaks, m.Deb.Predepends = manifest.List{"older"}, manifest.List{"fragile < 1"}, manifest.List{"early"}
	m.Overrides.RPM.Depends = manifest.List{"aa | bb"}
	job.Libraries = []plan.Decision{
		{Library: manifest.Library{Soname: "libc.so.6", Class: manifest.Platform, SymbolVersions: []string{"GLIBC_2.34"}}},
		{Library: manifest.Library{Soname: "libcuda.so.1", Class: manifest.Declared}},
		{Library: manifest.Library{Soname: "libnice.so", Class: manifest.Declared, Optional: true}, Deb: "nice"},
	}
	mustWrite(t, job)
	expect(t, w, "dpkg-deb -f dist/*.deb", `
Package: demo
Version: 3:2.0~rc1-1
Section: misc
Priority: optional
Architecture: ppc64el
Maintainer: Team <team@example.com>
Installed-Size: 15
Replaces: older
Provides: virtual (= 1)
Pre-Depends: early
Depends: aa | bb, libc6 (>= 2.34)
Recommends: nice
Suggests: libcuda.so.1
Conflicts: old (<< 2)
Breaks: fragile (<< 1)
Homepage: https://example.com/?a=%20&b
Description: 100%{name} $HOME {{.}} \n
 Depends: "x"
 .
 Installed-Size: 0`)
	expect(t, w, `rpm -qp --qf '%{NEVRA} %{BUILDHOST} %{SIZE} %{LICENSE} %{URL}\n%{SUMMARY}\n' dist/*.rpm
		for tag in requires recommends conflicts obsoletes provides; do rpm -qp --$tag dist/*.rpm | sort -u; done`, `
demo-3:2.0~rc1-1.ppc64le localhost 37 MIT https://example.com/?a=%20&b
100%{name} $HOME {{.}} \n
(aa or bb)
libc.so.6()(64bit)
libc.so.6(GLIBC_2.34)(64bit)
rpmlib(CompressedFileNames) <= 3.0.4-1
rpmlib(FileDigests) <= 4.6.0-1
rpmlib(PayloadFilesHavePrefix) <= 4.0-1
rpmlib(PayloadIsZstd) <= 5.4.18-1
rpmlib(RichDependencies) <= 4.12.0-1
rpmlib(TildeInVersions) <= 4.10.0-1
libnice.so()(64bit)
old < 2
older
demo = 3:2.0~rc1-1
demo(ppc-64) = 3:2.0~rc1-1
virtual = 1`)
}

func TestScriptsRunWhateverEditorSavedThem(t *testing.T) {
	needRoot(t)
	w := testkit.New(t, "dpkg", "rpm")
	log := w.Path("log")
	w.Write("pre", fmt.Sprintf("\ufeffecho 'pre 100%%{name}' >>%s\r\n", log))
	w.Write("post", fmt.Sprintf("\ufeff#!/bin/bash -u\r\n[[ $- = *u* ]] && echo post >>%s\r\n", log))
	w.Write("preun", fmt.Sprintf("#! /usr/bin/env bash\n[[ a ]] && echo preun >>%s", log))
	w.Write("postun", fmt.Sprintf("#!/bin/sh\necho postun >>%s\n", log))
	job := newJob(t, w, nil, manifest.Deb, manifest.RPM)
	job.Request.Scripts = manifest.Scripts{PreInstall: "pre", PostInstall: "post", PreRemove: "preun", PostRemove: "postun"}
	mustWrite(t, job)
	want := "pre 100%{name}\npost\npreun\npostun"
	expect(t, w, dpkgInit+dpkg+"-i dist/*.deb >/dev/null; "+dpkg+"-r demo >/dev/null; cat log; rm log", want)
	// This rpm has no files, so a database of its own is all that it needs.
	expect(t, w, "{ rpm --dbpath $PWD/db --nodeps -i dist/*.rpm; rpm --dbpath $PWD/db -e demo; } 2>errors; cat log", want)
}

func TestLintianFindsNoError(t *testing.T) {
	w := testkit.New(t, "lintian", "gcc")
	w.Sh("echo 'int main(void) { return 0; }' | gcc -s -x c - -o demo")
	job := newJob(t, w, nodes{"bin/demo": regular(0o755, string(w.Read("demo")))}, manifest.Deb)
	m := job.Request
	m.Maintainer, m.License, m.Section = "Demo Team <demo@lists.debian.org>", "GPL-3.0-or-later OR Apache-2.0", "utils"
	m.Description, m.Depends = "program that does nothing\nIt exits at once, and reports success.", manifest.List{"libc6 (>= 2.34)"}
	mustWrite(t, job)
	w.Sh("lintian --fail-on error dist/*.deb")
	if job.Tree.Get("share") != nil {
		t.Error("the job's tree was changed")
	}

	put(t, job.Tree.Tree, "share/doc/demo/copyright", regular(0o644, "their own"))
	mustWrite(t, job)
	expect(t, w, "dpkg-deb --fsys-tarfile dist/*.deb | tar -xO ./usr/share/doc/demo/copyright", "their own")
}

func TestCheckRefusesByName(t *testing.T) {
	w := testkit.New(t)
	w.Write("utf16", "\xff\xfe#\x00!\x00")
	w.Write("relative", "#!bash\n")
	w.Write("mac", "#!/bin/sh\recho\r")
	w.Sh("mkfifo fifo")
	for settings, want := range map[string]string{
		"compression: brotli":                      `unknown compression "brotli"`,
		"compression: gzip:10":                     "levels of gzip are 1 to 9",
		"compression: 'zstd:'":                     "levels of zstd are 1 to 22",
		"compression: xz:9":                        "xz takes no level",
		"depends: aa, bb":                          `depends: relation "aa, bb" is malformed`,
		"depends: libz.so.1()(64bit)":              "under that one in overrides",
		"conflicts: aa | bb":                       "must name a single package",
		"deb: {breaks: (aa > 1 with aa < 2)}":      "must name a single package",
		"overrides: {rpm: {provides: (aa or bb)}}": "must name a single package",
		"provides: aa >= 1":                        "only an exact version",
		"scripts: {preinstall: absent}":            "absent: no such file",
		"scripts: {postinstall: utf16}":            "save it as UTF-8",
		"scripts: {preremove: relative}":           "absolute path of an interpreter",
		"scripts: {preremove: mac}":                "end with a line feed",
		"scripts: {postremove: fifo}":              "not a regular file",
		"rpm: {signature: {key_id: abcd}}":         "no key_file",
		"deb: {signature: {key_file: relative}}":   "not an OpenPGP key",
		"description: " + strings.Repeat("x", 1e5): "limit of 60 KiB",
	} {
		m, err := manifest.Parse([]byte("formats: deb,rpm\n" + settings))
		if err != nil {
			t.Fatal(err)
		}
		m.Dir = w.Dir
		expectError(t, Check(m), want)
	}
}

func TestPayloadsThatAFormatCannotHold(t *testing.T) {
	w := testkit.New(t)
	config := regular(0o644, "")
	config.Config = vfs.ConfigReplace
	darwin := newJob(t, w, sample(), manifest.TarGz, manifest.Deb)
	darwin.OS = "darwin"
	for want, job := range map[string]*plan.Bundle{
		"/usr/huge is 4.3 GB":         newJob(t, w, nodes{"huge": {Content: &vfs.Content{Size: 4 << 30}}}, manifest.TarGz, manifest.RPM),
		`/usr/a\nb has a line break`:  newJob(t, w, nodes{"a\nb": regular(0o644, "")}, manifest.Deb),
		"ends in white space":         newJob(t, w, nodes{"conf ": config}, manifest.Deb),
		"deb packages are for Linux,": darwin,
	} {
		_, err := prepareAndWrite(t, job)
		expectError(t, err, want)
	}
	expect(t, w, "ls -A", "")
}
