package origin

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func TestLicensesNearAnUnownedFile(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ library, others, want string }{
		{"opt/foo/lib/libfoo.so", "opt/foo/LICENSE.txt opt/foo/COPYING opt/foo/README opt/foo/license.h opt/foo/licensed", "COPYING LICENSE.txt"},
		{"opt/foo/lib64/plugins/libbar.so", "opt/foo/LICENSE", "LICENSE"},
		{"opt/sdk/libfoo.so", "opt/sdk/EULA", "EULA"},
		{"usr/local/cuda/targets/x86_64-linux/lib/libcublas.so", "usr/local/cuda/EULA.txt", "EULA.txt"},
		{"opt/mkl/lib/intel64/libmkl.so", "opt/mkl/licensing/terms.txt", "terms.txt"},
		{"usr/lib/foo/libbar.so", "usr/lib/foo/LICENSE", "LICENSE"},
		{"usr/local/lib/libfoo.so.1", "usr/local/share/doc/foo/COPYING usr/local/LICENSE", "COPYING"},
		{"src/foo-1.2/lib/libfoo.so", "src/foo-1.2/LICENSE src/foo-1.2/Makefile", "LICENSE"},

		{"src/app/lib/libfoo.so", "src/app/LICENSE src/app/Makefile", ""},
		{"usr/local/lib/libfoo.so", "usr/local/LICENSE usr/local/lib/LICENSE usr/local/share/doc/foobar/LICENSE", ""},
		{"usr/lib/x86_64-linux-gnu/libfoo.so", "usr/LICENSE usr/lib/x86_64-linux-gnu/LICENSE", ""},
		{"home/a/lib/libfoo.so", "home/a/LICENSE", ""},
		{"home/a/.local/lib/libfoo.so", "home/a/.local/LICENSE", ""},
		{"opt/foo/lib/libfoo.so", "opt/LICENSE LICENSE", ""},
	} {
		w := testkit.New(t)
		for name := range strings.FieldsSeq(c.library + " " + c.others) {
			w.Write("root/"+name, "text")
		}
		var names []string
		for _, file := range openRoot(w).License(nil, "/"+c.library).Files {
			names = append(names, file.Name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

var synopses = map[string]string{
	"Expat":                               "MIT",
	"BSD-3-clause or GPL-2":               "BSD-3-Clause OR GPL-2.0-only",
	"LGPL-2.1+ and Expat and MIT":         "LGPL-2.1-or-later AND MIT",
	"GPL-2+ or Artistic-2.0, and zlib":    "(GPL-2.0-or-later OR Artistic-2.0) AND Zlib",
	"GPLv3+":                              "GPL-3.0-or-later",
	"GPL-2+ with Autoconf exception":      "LicenseRef-GPL-2-or-later-with-Autoconf-exception",
	"MIT+FSF/public":                      "LicenseRef-MIT-FSF-public",
	"GPL-2 or later":                      "LicenseRef-GPL-2-or-later",
	"provided as it is, with no fee, and": "LicenseRef-provided-as-it-is-with-no-fee-and",
	"":                                    "",
}

func TestLicenseSynopsis(t *testing.T) {
	for synopsis, want := range synopses {
		if got := copyrightExpression([]byte("Format: 1\n\nFiles: *\nLicense: " + synopsis + "\n text")); got != want {
			t.Errorf("%q: got %q, want %q", synopsis, got, want)
		}
	}
}

var copyrights = map[string]string{
	"Format: 1\nLicense: GPL-3+\n\nFiles: *\nLicense: MIT":                                    "GPL-3.0-or-later AND MIT",
	"Format: 1\r\n\r\nlicense: ISC\r\nfiles: a\r\n \r\nFiles: b\r\nLicense: MIT\r\n":          "ISC AND MIT",
	"Format: 1\n\nFiles: debian/*\n debian/x\nLicense: GPL-2\n\nFiles:\n a\nLicense: MIT":     "MIT",
	"Format: 1\n\nFiles: *\nLicense: MIT\n License: ISC\n .\n\nLicense: Zlib\n only its text": "MIT",
	"Upstream-Name: a\nLicense: ISC\n\nFiles: *\nLicense: X11":                                "X11",
	"Packaged long ago.\n\nLicense: MIT":                                                      "",
}

func TestCopyrightParagraphs(t *testing.T) {
	for copyright, want := range copyrights {
		if got := copyrightExpression([]byte(copyright)); got != want {
			t.Errorf("%q: got %q, want %q", copyright, got, want)
		}
	}
}

func TestIsSPDX(t *testing.T) {
	for _, name := range []string{"MIT", "LicenseRef-x.1", "(MIT OR ISC) AND Zlib", "GPL-3.0-only WITH GCC-exception-3.1"} {
		if !IsSPDX(name) {
			t.Errorf("%q was refused", name)
		}
	}
	for _, name := range []string{
		"", "BSD", "mit", "GPLv2+", "MIT and ISC", "MIT ISC", "MIT AND", "OR MIT", "(MIT", "MIT)", "()", "MIT WITH ISC",
		"(MIT) WITH LLVM-exception", "LicenseRef-", "LicenseRef-a/b",
	} {
		if IsSPDX(name) {
			t.Errorf("%q was accepted", name)
		}
	}
}

func FuzzCopyright(f *testing.F) {
	for copyright := range copyrights {
		f.Add(copyright + "\n /usr/share/common-licenses/GPL-2.")
	}
	for synopsis := range synopses {
		f.Add("Format: 1\nLicense: " + synopsis)
	}
	empty := Open(vfs.NewRoot(fstest.MapFS{}), "")
	f.Fuzz(func(t *testing.T, copyright string) {
		if name := copyrightExpression([]byte(copyright)); name != "" && len(name) < 8000 && !IsSPDX(name) {
			t.Errorf("%q is not an expression", name)
		}
		if files := empty.commonLicenses([]byte(copyright)); files != nil {
			t.Errorf("found %v in an empty system", files)
		}
	})
}
