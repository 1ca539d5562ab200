package rules

import "testing"

func TestLibraryDirectories(t *testing.T) {
	type kinds struct{ public, library, system, inSystem bool }
	for dir, want := range map[string]kinds{
		"lib":                           {true, true, true, true},
		"libx32":                        {true, true, true, true},
		"lib/x86_64-linux-gnu":          {true, true, true, true},
		"lib/app":                       {inSystem: true},
		"/usr/lib/x86_64-linux-gnu/app": {inSystem: true},
		"/usr/lib32":                    {false, true, true, true},
		"usr/lib64":                     {false, true, true, true},
		"/usr/local/lib":                {library: true},
		"/opt/a/lib/aarch64-linux-musl": {library: true},
		"/build/src/.libs":              {library: true},
		"/usr/libexec":                  {},
		"/usr/x86_64-linux-gnu":         {},
		"/src/zlib":                     {},
		".":                             {},
	} {
		if got := (kinds{IsPublicDir(dir), IsLibraryDir(dir), IsSystemDir(dir), InSystemDir(dir)}); got != want {
			t.Errorf("%s: got %+v, want %+v", dir, got, want)
		}
	}
}
