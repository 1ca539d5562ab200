package origin

import "testing"

func TestFileVersion(t *testing.T) {
	for _, c := range [][3]string{
		{"libcublas.so.12", "/a.so.1/libcublas.so.12.9.2.10", "12.9.2.10"},
		{"libfoo.so.1", "libfoo-1.2.3.so", "1.2.3"},
		{"libfoo.so", "libfoo.so.3", "3"},
		{"libcuda.so.1", "libcuda.so.550.54.15", "550.54.15"},
		{"libc.so.6", "libc-2.31.so", "2.31"},
		{"libopenblas.so.0", "libopenblasp-r0.3.21.so", "0.3.21"},
		{"libcrypto.so.1.1", "libcrypto.so.1.1.1k", "1.1.1k"},
		{"libSDL2-2.0.so.0", "libSDL2-2.0.so.0.2600.5", "0.2600.5"},
		{"@rpath/libz.1.dylib", "libz.1.3.1.dylib", "1.3.1"},
		{"libssl.so.3", "libssl.so.3", ""},
		{"libfoo.so.1.2", "libfoo.so.1", ""},
		{"libfoo.so.1", "libfoo.so", ""},
		{"libLLVM-14.so.1", "libLLVM-14.so.1", ""},
		{"libglib-2.0.so.0", "libglib-2.0.so", ""},
		{"libz.so.1", "libz-1a2b3c4d.so.1", ""},
		{"libz.so.1", "libz-12345678.so.1", ""},
		{"ld.so.2", "ld-linux-x86-64.so.2", ""},
		{"libfoo.so.1", "libfoo.so.1.backup", ""},
		{"libfoo.so.1", "libfoo.so.old", ""},
		{"libfoo.so.1", "", ""},
	} {
		if got := FileVersion(c[0], c[1]); got != c[2] {
			t.Errorf("%s at %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestDebUpstream(t *testing.T) {
	for version, want := range map[string]string{
		"2.36-9+deb12u4": "2.36", "1:1.2.13.dfsg-1": "1.2.13", "1.9.21~dfsg-3": "1.9.21", "1.4.2+ds-2": "1.4.2",
		"2.0+really1.9.1+dfsg-1": "1.9.1", "1.0~rc1-1": "1.0~rc1", "1.2-beta-3": "1.2-beta", "3.0ubuntu1": "3.0",
		"12.4.5.8-1": "12.4.5.8", "1.5~ds1-1": "1.5", "7": "7", "": "",
	} {
		if got := debUpstream(version); got != want {
			t.Errorf("%q: got %q, want %q", version, got, want)
		}
	}
}
