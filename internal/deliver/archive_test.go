package deliver

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

func TestArchivesUnpackToTheTree(t *testing.T) {
	w := testkit.New(t, "tar", "zstd", "unzip")
	mustWrite(t, newJob(t, w, awkward(), manifest.TarGz, manifest.TarZst, manifest.Zip, manifest.Dir))
	want := w.Sh(listing("dist/demo-1.0"))
	for _, line := range []string{"./bin/setuid f 4755", "./share/demo/hollow d 750", "./lib/demo/libdemo.so l 777 libdemo.so.1"} {
		if !strings.Contains(want, line) {
			t.Errorf("the directory lacks %s", line)
		}
	}
	for _, unpack := range []string{"tar -xpf ../dist/*.tar.gz", "tar -xpf ../dist/*.tar.zst", "LC_ALL=C.UTF-8 unzip -qK ../dist/*.zip"} {
		expect(t, w, "rm -rf out; mkdir out; cd out; "+unpack+"; ls", "demo-1.0")
		expect(t, w, listing("out/demo-1.0"), want)
	}
	expect(t, w, "tar -tvf dist/*.tar.gz | awk '{print $2}' | sort -u", "root/root")
	expect(t, w, "tar --full-time -tvf dist/*.tar.gz | awk '{print $4, $5}' | sort -u | wc -l", "1")
}

func TestNamesAndChecksums(t *testing.T) {
	w := testkit.New(t, "tar", "zstd")
	job := newJob(t, w, sample(), append(slices.Clone(allFormats), manifest.Zip)...)
	job.Arch, job.Request.Name, job.Request.Version, job.Request.Release = "arm64", "My_Demo", "v1.2-rc1", "3"
	var consumed atomic.Int64
	want := []string{
		"My_Demo_v1.2-rc1_linux_arm64.tar.gz", "My_Demo_v1.2-rc1_linux_arm64.tar.zst", "My_Demo_v1.2-rc1_linux_arm64.zip",
		"my-demo_1.2~rc1-3_arm64.deb", "My_Demo-1.2~rc1-3.aarch64.rpm", "My_Demo-v1.2-rc1", "My_Demo_v1.2-rc1_checksums.txt",
	}
	release := mustPrepare(t, job)
	artifacts, err := release.Write(t.Context(), func(n int64) { consumed.Add(n) })
	if err != nil {
		t.Fatal(err)
	}
	var written []string
	for _, a := range artifacts {
		written = append(written, a.Path)
		if a.Format != "dir" {
			expect(t, w, fmt.Sprintf("stat -c '%%s %%a' %s; sha256sum <%[1]s", a.Path), fmt.Sprintf("%d 644\n%s  -", a.Size, a.SHA256))
		}
	}
	for i := range want {
		want[i] = w.Path("dist/" + want[i])
	}
	if planned := release.Paths(); !slices.Equal(written, want) || !slices.Equal(planned, want) {
		t.Errorf("wrote %q and planned %q, want %q", written, planned, want)
	}
	// The deb adds a changelog.
	if payload := int64(25 * len(allFormats)); consumed.Load() < payload || consumed.Load() > payload+300 {
		t.Errorf("progress adds up to %d bytes, want about %d", consumed.Load(), payload)
	}
	expect(t, w, "cd dist; ls -A | wc -l; sha256sum --strict -c *.txt | grep -c OK", "7\n5")

	// A second architecture joins the list, and what is gone leaves it.
	w.Sh("rm dist/*.zip")
	job.Arch, job.Request.Formats = "s390x", manifest.Formats{manifest.TarZst}
	job.Debug, job.Request.SBOM = vfs.NewTree(), true
	put(t, job.Debug, ".build-id/ab/cd.debug", regular(0o644, "x"))
	mustWrite(t, job)
	expect(t, w, "cd dist; sha256sum --strict -c *.txt | grep -c OK; grep -c CycloneDX *.json", "7\n1")
	expect(t, w, "tar -tf dist/My_Demo_v1.2-rc1_linux_s390x_debug.tar.zst", ".build-id/\n.build-id/ab/\n.build-id/ab/cd.debug")
}

func TestPackageName(t *testing.T) {
	for name, want := range map[string][2]string{
		"llama.cpp": {"llama.cpp", "llama.cpp"}, "My_Tool": {"my-tool", "My_Tool"}, "R": {"r-pkg", "R"},
		"_x_y_": {"x-y", "_x_y_"}, "g++": {"g++", "g++"}, "café": {"caf", "caf"}, "工具": {"package", "package"},
	} {
		job := newJob(t, testkit.New(t), nil, manifest.Deb, manifest.RPM)
		job.Request.Name = name
		items := mustPrepare(t, job).items
		if got := [2]string{items[0].Package, items[1].Package}; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestBytesDependOnTheJobAlone(t *testing.T) {
	files := sample()
	files["lib/demo/large"] = regular(0o644, prose(16<<20+12345))
	digests := func(cores, umask int, formats ...manifest.Format) map[string]string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		defer syscall.Umask(syscall.Umask(umask))
		w, byFormat := testkit.New(t), map[string]string{}
		for _, a := range mustWrite(t, newJob(t, w, files, formats...)) {
			byFormat[a.Format] = a.SHA256
		}
		expect(t, w, "stat -c %a dist/* | sort -u", "644")
		return byFormat
	}
	// The order of the formats must not matter either.
	formats := slices.Clone(allFormats[:5])
	want := digests(1, 0o022, formats...)
	for _, cores := range []int{2, 16} {
		slices.Reverse(formats)
		if got := digests(cores, 0o077, formats...); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("on %d cores: got %v, want %v", cores, got, want)
		}
	}
}

func TestSourceDateEpoch(t *testing.T) {
	for epoch, want := range map[string][2]string{
		"1700000000": {"2023-11-14 22:13", "20231114.221320"},
		"0":          {"1970-01-01 00:00", "19800101.000000"},
	} {
		t.Setenv("SOURCE_DATE_EPOCH", epoch)
		w := testkit.New(t, "tar", "unzip", "dpkg-deb", "rpm")
		mustWrite(t, newJob(t, w, sample(), allFormats...))
		expect(t, w, `{ tar --utc -tvf dist/*.tar.gz; TZ=UTC dpkg-deb -c dist/*.deb; } | awk '{print $4, $5}' | sort -u`, want[0])
		expect(t, w, `TZ=UTC unzip -ZT dist/*.zip | awk '/demo-1.0/ {print $7}' | sort -u`, want[1])
		expect(t, w, `{ rpm -qp --qf '%{BUILDTIME}\n[%{FILEMTIMES}\n]' dist/*.rpm; stat -c %Y dist/demo-1.0/bin/demo; } | sort -u`, epoch)
	}
	for _, malformed := range []string{"yesterday", "-1", "1.5", "1700000000000"} {
		t.Setenv("SOURCE_DATE_EPOCH", malformed)
		expectError(t, Check(&manifest.Manifest{}), "SOURCE_DATE_EPOCH")
	}
}

func TestEveryFormatHasARow(t *testing.T) {
	err := Check(&manifest.Manifest{Formats: manifest.Formats{"no-such-format"}})
	_, accepted, _ := strings.Cut(fmt.Sprint(err), "there are ")
	names := strings.Split(accepted, ", ")
	for _, name := range names {
		if formats[manifest.Format(name)] == nil {
			t.Errorf("a manifest accepts %q, which has no row", name)
		}
	}
	if len(names) != len(formats) {
		t.Errorf("a manifest accepts %q, and the table has %d rows", names, len(formats))
	}
}
