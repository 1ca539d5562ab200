package recipe

import (
	"testing"
)

func TestStatedDirectoryIsFoundInAnyInstallation(t *testing.T) {
	for name, c := range map[string]struct{ library, stated, modules, sysroot string }{
		"a prefix":       {"env/lib", "@/env/lib/ossl-modules", "env/lib/ossl-modules", ""},
		"a moved prefix": {"env/lib64", "/gone/ssl/lib64/ossl-modules/", "env/lib64/ossl-modules", ""},
		"a staged tree":  {"stage/usr/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu/ossl-modules", "stage/usr/lib/x86_64-linux-gnu/ossl-modules", ""},
		"a sysroot":      {"root/lib/s390x-linux-gnu", "/opt/else/ossl-modules", "root/opt/else/ossl-modules", "root"},
		"odd characters": {"a [b] {c}/lib", "/x:@/a [b] {c}/lib/ossl-modules", "a [b] {c}/lib/ossl-modules", ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, c.modules+"/mine.so", c.modules+"/README")
			if c.sysroot != "" {
				h.sysroot = h.Path(c.sysroot)
			}
			h.binary(c.library+"/libcrypto.so.3", c.stated)
			expect(t, shipped(h.apply("openssl", "[]", c.library+"/libcrypto.so.3")), "lib/app/ossl-modules/mine.so")
		})
	}
}

func TestAnotherInstallationsFilesAreNotTaken(t *testing.T) {
	h := newHost(t, "system/lib/ossl-modules/legacy.so")
	h.binary("mine/lib/libcrypto.so.3", "@/system/lib/ossl-modules")
	expect(t, shipped(h.apply("openssl", "[]", "mine/lib/libcrypto.so.3")))
}

func pythonHost(t *testing.T) *host {
	t.Helper()
	h := newHost(t, "p [1]/bin/python3.9", "p [1]/lib/libpython3.9.so.1.0", "p [1]/lib/python3.10/os.py")
	for _, name := range []string{"os.py", "a.excluded", "json/tool.py", "json/__pycache__/tool.pyc", "site-packages/pip.py", "tkinter/ttk.py"} {
		h.Write("p [1]/lib/python3.9/"+name, "12345")
	}
	return h
}

func TestPrivatePrefixKeepsPositions(t *testing.T) {
	const library = "lib/app/python-prefix/lib/python3.9/"
	use := pythonHost(t).apply("python", "[]", "p [1]/bin/python3.9", "p [1]/lib/libpython3.9.so.1.0")
	expect(t, shipped(use), library+"json/tool.py", library+"os.py")
	if dir := use.ProgramDir(use.Triggers[0]); dir != "lib/app/python-prefix/bin" || len(use.Triggers) != 2 {
		t.Errorf("the interpreter goes to %q, and the triggers are %v", dir, use.Triggers)
	}
	if packages := use.Parts[0]; packages.LeftOut == "" || packages.Size() != 5 {
		t.Errorf("site-packages: %+v", packages)
	}

	use = pythonHost(t).apply("python", "{name: python, with: packages, skip: json}", "p [1]/bin/python3.9")
	expect(t, shipped(use), library+"site-packages/pip.py", library+"os.py")
	use = pythonHost(t).apply("python", "{name: python, with: tkinter, without: stdlib}", "p [1]/bin/python3.9")
	expect(t, shipped(use), library+"tkinter/ttk.py")
}

func TestWhatAnInputHoldsStays(t *testing.T) {
	h := pythonHost(t)
	h.kept = "p [1]"
	use := h.apply("python", "[]", "p [1]/bin/python3.9")
	expect(t, shipped(use), "lib/python3.9/site-packages/pip.py", "lib/python3.9/tkinter/ttk.py", "lib/python3.9/json/tool.py", "lib/python3.9/os.py")
	if dir := use.ProgramDir(use.Triggers[0]); dir != "" {
		t.Errorf("the interpreter moves to %s", dir)
	}
}

func TestAnInputMovesToAPrivatePrefixIfItLacksAPart(t *testing.T) {
	h := newHost(t, "usr/lib/postgresql/15/lib/plpgsql.so", "usr/share/postgresql/15/postgres.bki")
	h.sysroot, h.kept = h.Dir, "usr/lib/postgresql/15"
	h.binary("usr/lib/postgresql/15/bin/postgres", "/usr/lib", "/usr/share/postgresql/15", "/usr/lib/postgresql/15/lib")
	const top = "lib/app/postgresql-prefix/"
	expect(t, shipped(h.apply("postgresql", "[]", "usr/lib/postgresql/15/bin/postgres")),
		top+"lib/postgresql/15/bin/postgres", top+"share/postgresql/15/postgres.bki", top+"lib/postgresql/15/lib/plpgsql.so")
}

func TestANamesakeIsNoTrigger(t *testing.T) {
	if use := newHost(t, "bin/postgres").apply("postgresql", "[]", "bin/postgres"); use != nil {
		t.Errorf("it ships %q", shipped(use))
	}
}

func TestPartsFollowTheirTriggers(t *testing.T) {
	h := newHost(t, "lib/libQt6Gui.so.6", "lib/libQt6Sql.so.6", "plugins/platforms/libqxcb.so", "plugins/platforms/libqvnc.so", "plugins/sqldrivers/libqsqlite.so")
	expect(t, shipped(h.apply("qt6", "[]", "lib/libQt6Sql.so.6")), "lib/app/qt6/plugins/sqldrivers/libqsqlite.so")
	expect(t, shipped(h.apply("qt6", "[]", "lib/libQt6Sql.so.6", "lib/libQt6Gui.so.6")),
		"lib/app/qt6/plugins/platforms/libqxcb.so", "lib/app/qt6/plugins/sqldrivers/libqsqlite.so")
}

func TestEachFileIsShippedOnce(t *testing.T) {
	h := newHost(t, "lib/libx.so", "data/real", "outside/file")
	h.Sh(`cd data; ln -s real alias; ln real hard; ln -s ../outside/file far; ln -s ../outside dir; ln -s . loop; ln -s gone dangling; mkfifo pipe`)
	use := h.apply("x", "{name: x, when: libx.so, parts: [{name: data, from: data, to: d}, {name: absent, from: gone}]}", "lib/libx.so")
	expect(t, shipped(use), "lib/app/d/alias=hard", "lib/app/d/dir/file", "lib/app/d/far=dir/file", "lib/app/d/hard", "lib/app/d/real=hard")
	expect(t, use.Missing(), "absent")
}
