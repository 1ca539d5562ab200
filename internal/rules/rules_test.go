package rules

import (
	"path"
	"slices"
	"testing"
)

func TestEveryRuleHasAReasonAndValidPatterns(t *testing.T) {
	check := func(reason string, names []string, others ...[]string) {
		if reason == "" || len(names) == 0 {
			t.Errorf("the rule for %q has the reason %q", names, reason)
		}
		for _, pattern := range slices.Concat(append(others, names)...) {
			if _, err := path.Match(pattern, ""); err != nil {
				t.Errorf("%q: %v", pattern, err)
			}
		}
	}
	for _, rule := range libraries() {
		check(rule.Reason+rule.Shipped, rule.Names, rule.Symbols)
		if !slices.Contains([]Kind{Ordinary, Libc, Driver, Runtime, HostCoupled}, rule.Kind) {
			t.Errorf("the rule for %q has the kind %q", rule.Names, rule.Kind)
		}
	}
}

func TestFor(t *testing.T) {
	for soname, want := range map[string]Kind{
		"libc.so.6": Libc, "/lib64/ld-linux-x86-64.so.2": Libc, "libc.musl-x86_64.so.1": Libc,
		"libcrypt.so.1": Ordinary, "libnsl.so.2": Ordinary, "libcudart.so.12": Ordinary,
		"libcuda.so.1": Driver, "libnvidia-ml.so.1": Driver, "libstdc++.so.6": Runtime, "libGL.so.1": HostCoupled,
	} {
		if got := For(soname).Kind; got != want {
			t.Errorf("%s is of kind %q, want %q", soname, got, want)
		}
	}
}

func TestStem(t *testing.T) {
	for name, want := range map[string]string{
		"/x/libgomp-a34b3233.so.1.0.0": "libgomp", "libglib-2.0.so.0": "libglib-2.0", "libggml-cuda.so": "libggml-cuda",
	} {
		if got := Stem(name); got != want {
			t.Errorf("Stem(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestRelease(t *testing.T) {
	for node, want := range map[string]string{
		"GLIBC_2.2.5": "2.2.5", "GLIBC_ABI_DT_RELR": "2.36", "GLIBC_PRIVATE": "", "GLIBCXX_3.4.30": "12", "GLIBCXX_3.4.99": "",
		"CXXABI_1.3.15": "14", "GCC_7.0.0": "7", "GCC_4.8.0": "4.8", "ZLIB_1.2.9": "", "GLIBC_": "",
	} {
		if got := Release(node); got != want {
			t.Errorf("Release(%q) = %q, want %q", node, got, want)
		}
	}
}

func TestCompareNumbers(t *testing.T) {
	ordered := []string{"", "2.2", "2.2.5", "2.4", "2.34", "10"}
	for i, earlier := range ordered {
		for _, later := range ordered[i+1:] {
			if CompareNumbers(earlier, later) >= 0 || CompareNumbers(later, earlier) <= 0 {
				t.Errorf("%q does not come before %q", earlier, later)
			}
		}
	}
}
