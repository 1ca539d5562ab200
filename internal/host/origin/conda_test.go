package origin

import (
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func TestConda(t *testing.T) {
	t.Parallel()
	w := testkit.New(t)
	for name, content := range map[string]string{
		"conda/conda-meta/base-1-0.json":     `{"name": "base", "version": "1", "files": ["lib/libx.so.1.2"]}`,
		"conda/envs/e/conda-meta/history":    "",
		"conda/envs/e/conda-meta/a-cut.json": `{"name": "cut", "files": ["lib/libstray.so"`,
		"conda/envs/e/conda-meta/x-2-0.json": `{"name": "x", "version": "1!2.0+cuda", "subdir": "linux-64", "license": "MIT",
			"extracted_package_dir": "/cache/x", "files": ["lib/libx.so.1.2", "lib/gr\u00f6\u00dfe.so"]}`,
		"conda/envs/e/conda-meta/gcc-3-0.json": `{"name": "gcc", "version": "3", "subdir": "linux-64", "license": "GPL-3.0-only",
			"extracted_package_dir": "/cleaned", "files": ["lib/libgcc.so", "share/licenses/gcc/EXCEPTION", "share/licenses/../../../../LICENSE"]}`,
		"conda/LICENSE":                             "conda's own",
		"conda/envs/e/LICENSE":                      "somebody's",
		"conda/envs/e/share/licenses/gcc/EXCEPTION": "exception",
		"conda/envs/e/lib/libx.so.1.2":              "",
		"conda/envs/e/lib/libstray.so":              "",
		"cache/x/info/licenses/LICENSE":             "mit",
		"cache/x/info/licenses/third/party.txt":     "others",
	} {
		w.Write("root/"+name, content)
	}
	w.Sh("cd root; ln -s conda/envs/e env; ln -s libx.so.1.2 env/lib/libx.so.1; ln -s . cache/x/info/licenses/loop")
	const x = "conda x 1!2.0+cuda 2.0 linux-64"
	checkOwners(t, func() *Database { return openRoot(w) }, map[string]string{
		"/conda/lib/libx.so.1.2": "conda base 1 1 ", "/conda/envs/e/lib/libx.so.1.2": x, "/env/lib/libx.so.1": x,
		"/env/lib/größe.so": x, "/env/lib/libstray.so": "unowned", "/lib/libx.so.1.2": "unowned",
	})
	d := openRoot(w)
	checkLicense(t, d, "/env/lib/libx.so.1", "MIT; LICENSE=mit; third/party.txt=others")
	checkLicense(t, d, "/env/lib/libgcc.so", "GPL-3.0-only; EXCEPTION=exception")
	checkLicense(t, d, "/env/lib/libstray.so", "")
}
