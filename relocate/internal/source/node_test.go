package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func TestModesOfATree(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"umask 022", "umask 022; tree", "755 755 755 644"},
		{"umask 000", "umask 000; tree", "755 755 755 644"},
		{"umask 027", "umask 027; tree", "755 755 755 644"},
		{"umask 077", "umask 077; tree", "755 755 755 644"},
		{"read-only, as in a store", "umask 022; tree; chmod -R a-w bin etc", "755 755 755 644"},
		{"in a group's directory", "umask 002; chmod g+s .; tree", "755 755 755 644"},
		{"a private file", "umask 022; tree; chmod 600 etc/conf", "755 755 755 600"},
		{"half of it private", "umask 022; tree; chmod -R go= etc", "755 755 700 600"},
		{"open to a group", "umask 077; tree; chmod 640 etc/conf", "755 755 755 640"},
		{"setuid under a umask", "umask 077; tree; chmod u+s bin/app", "755 4700 755 644"},
		{"a sticky directory is no sign of a umask", "umask 022; tree; mkdir -m 1777 tmp; chmod 666 etc/conf", "755 755 755 666"},
	} {
		w := testkit.New(t)
		w.Sh("tree() { mkdir bin etc; touch bin/app etc/conf; chmod +x bin/app; }; " + c.script)
		norm := NormOfTree(w.Dir)
		var got []string
		for _, name := range []string{"bin", "bin/app", "etc", "etc/conf"} {
			entry, err := vfs.NewRoot(vfs.Host).Resolve(w.Path(name))
			if err != nil {
				t.Fatal(err)
			}
			node, err := norm.Node(entry)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, fmt.Sprintf("%o", vfs.UnixMode(node.Mode)))
		}
		w.Sh("chmod -R u+w .")
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}
