package main

import (
	"testing"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

func TestGGMLBackendsStayBesideAMacProgram(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`LDFLAGS="-headerpad 1000"
		dylib b/libggml.0.dylib 'int ggml;'
		dylib deps/libblas.dylib 'int blas;' -install_name $PWD/deps/libblas.dylib
		bundle b/libggml-blas.so 'extern int blas; int backend(void) { return blas; }' deps/libblas.dylib
		program b/cli 'extern int ggml; int main(void) { return ggml; }' b/libggml.0.dylib -rpath $PWD/b`)
	m.expect(0, "pack b/cli --format dir")
	m.Sh("rm -r b deps; cd dist/cli-0.0.0; test -L bin/cli -a -f lib/cli/cli -a -f lib/cli/libggml-blas.so -a -f lib/cli/libblas.dylib")
	m.expect(0, "verify dist/cli-0.0.0 --strict")
}

func TestMachOBuildPathInDataIsReported(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`program b/app "int puts(const char *); int main(void) { return puts(\"$PWD/b/model.bin\"); }"
		program b/clean 'int main(void) { return 0; }' -rpath $PWD/b; touch b/CMakeCache.txt`)
	m.expect(0, "plan b/app", `warning\[embedded-path\]: bin/app holds \S+/b/model.bin`)
	m.expect(0, "plan b/clean --strict")
}

func TestRecordListsTheSymbolsOfADeclaredDylib(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`dylib libd.dylib 'int used, unused;' -install_name /opt/d/libd.dylib
		program app 'extern int used; int main(void) { return used; }' libd.dylib`)
	m.expect(0, "plan app --external libd.dylib --json", `"symbols": \[\s+"_used"\s+\]`)
}

func TestMachOKeepsAnRPathToAProductBesideIt(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`LDFLAGS="-headerpad 1000"; dylib sib/lib/libs.dylib 'int s;'
		program t/bin/app 'extern int s; int main(void) { return s; }' sib/lib/libs.dylib -rpath @loader_path/../../sib/lib`)
	m.expect(0, "pack t --external libs.dylib --format dir --strict")
	m.expect(0, "patch --print-rpath dist/t-0.0.0/bin/app", `^@loader_path/\.\./\.\./sib/lib\n`)
	m.expect(0, "plan t --external libs.dylib --external-path '$ORIGIN/../../new' -v", `bin/app +@loader_path/\S+ -> \S*@loader_path/\.\./\.\./new\n`)
	m.Sh("cp -r t/bin t/other")
	m.expect(0, "plan t/other/app --external libs.dylib", "macOS has no default directories")
}
