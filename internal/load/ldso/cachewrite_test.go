package ldso

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/arch"
)

// The loader searches the cache by halves, so it finds every name only if the order is its own.
func TestLoaderFindsEveryNameInOurCache(t *testing.T) {
	w := testkit.New(t, "gcc", "bwrap")
	w.Write("open.c", "#include <dlfcn.h>\n#include <stdio.h>\n"+
		"int main(int n, char **names) { while (--n) if (!dlopen(names[n], RTLD_NOW)) puts(names[n]); }")
	w.Sh("gcc open.c -o open; gcc -shared -xc /dev/null -o empty.so")
	paths, random := map[string]string{"libc.so.6": "/lib/x86_64-linux-gnu/libc.so.6"}, rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "Z", "-", ".", "_", "+", "0", "2", "10", "9"}
	var names []string
	for range 200 {
		name := "lib"
		for range 1 + random.IntN(4) {
			name += pieces[random.IntN(len(pieces))]
		}
		paths[name], names = w.Path("empty.so"), append(names, name)
	}
	w.Write("cache", string(MarshalCache(paths, arch.Named("amd64"))))
	missed := w.Sh(fmt.Sprint("bwrap --ro-bind / / --ro-bind cache /etc/ld.so.cache ./open absent ", strings.Join(names, " ")))
	if missed != "absent\n" {
		t.Errorf("the loader did not find:\n%s", missed)
	}
}
