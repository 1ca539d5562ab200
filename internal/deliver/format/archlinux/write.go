package archlinux

// A package is one compressed tar archive. It starts with .PKGINFO, .INSTALL for
// the scripts, and .MTREE, the list of files that pacman -Qkk checks.

import (
	"bytes"
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/deliver/format/tarball"
)

func (p *pacman) write(ctx context.Context, out *format.Output) error {
	mtree, err := p.mtree(ctx, out)
	if err != nil {
		return err
	}
	control := map[string][]byte{".PKGINFO": []byte(strings.Join(p.pkgInfo, "\n") + "\n"), ".INSTALL": p.installFile(), ".MTREE": mtree}
	entries := func(yield func(string, *vfs.Node) bool) {
		for _, name := range []string{".PKGINFO", ".INSTALL", ".MTREE"} {
			if len(control[name]) > 0 && !yield(name, &vfs.Node{Mode: 0o644, Content: vfs.Bytes(control[name])}) {
				return
			}
		}
		p.Root.All()(yield)
	}
	body := func(w io.Writer, _ string, node *vfs.Node) error { return out.Copy(ctx, w, node) }
	return out.Compress(ctx, p.Compression, func(s *compress.Stream) error { return tarball.Write(ctx, s, p.Time, entries, body) })
}

// As in a deb or rpm, an upgrade runs the install scripts too.
var functionNames = map[packaging.Phase][]string{
	packaging.PreInstall: {"pre_install", "pre_upgrade"}, packaging.PostInstall: {"post_install", "post_upgrade"},
	packaging.PreRemove: {"pre_remove"}, packaging.PostRemove: {"post_remove"},
}

// installFile returns the functions that pacman's shell calls. Each hands the
// user's script, as text, to the interpreter that the script names.
func (p *pacman) installFile() (file []byte) {
	for _, phase := range packaging.Phases {
		script := p.Scripts[phase]
		if script == "" {
			continue
		}
		var words []string
		for _, word := range packaging.Interpreter(script) {
			words = append(words, text.ShellWord(word))
		}
		interpreter := strings.Join(words, " ")
		command := fmt.Sprintf(`printf %%s %s | %s - "$@"`, text.ShellWord(script), interpreter)
		if strings.HasSuffix(path.Base(words[0]), "sh") || strings.HasSuffix(interpreter, "sh") {
			// A shell that reads its script from standard input shares that with its commands.
			command = fmt.Sprintf(`%s -c %s %s "$@"`, interpreter, text.ShellWord(script), phase)
		}
		for _, name := range functionNames[phase] {
			file = fmt.Appendf(file, "%s() {\n%s\n}\n\n", name, command)
		}
	}
	return file
}

func (p *pacman) mtree(ctx context.Context, out *format.Output) ([]byte, error) {
	list := []byte("#mtree\n")
	for name, node := range p.Root.All() {
		list = fmt.Appendf(list, "./%s time=%d.0 mode=%o uid=%d gid=%d", escape(name), node.TimeOr(p.Time).Unix(), vfs.UnixMode(node.Mode), node.UID, node.GID)
		switch {
		case node.Mode.IsDir():
			list = append(list, " type=dir\n"...)
		case node.IsLink():
			list = fmt.Appendf(list, " type=link link=%s\n", escape(node.Link))
		default:
			digest, err := node.Content.SHA256(ctx)
			if err != nil {
				return nil, err
			}
			// pacman 6.0 calls a file altered if the list has no MD5 for it.
			legacy := md5.New()
			if err := node.Content.CopyTo(ctx, legacy); err != nil {
				return nil, err
			}
			list = fmt.Appendf(list, " type=file size=%d md5digest=%x sha256digest=%s\n", node.Size(), legacy.Sum(nil), digest)
		}
	}
	var packed bytes.Buffer
	err := out.Into(&packed).Compress(ctx, compress.Gzip.Default(), func(s *compress.Stream) error { return vfs.Bytes(list).CopyTo(ctx, s) })
	return packed.Bytes(), err
}

// escape writes in octal the bytes that mtree would take for syntax.
func escape(name string) string {
	var out strings.Builder
	for _, b := range []byte(name) {
		if b <= ' ' || b > '~' || strings.IndexByte(`#=\`, b) >= 0 {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
