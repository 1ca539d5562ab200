package archive

import (
	"bytes"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/rpmheader"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func FuzzAr(f *testing.F) {
	w := compileObjects(f)
	for _, maker := range arMakers {
		f.Add(buildAr(w, maker))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		members, _ := ReadAr(bytes.NewReader(data), int64(len(data)))
		for _, m := range members {
			if m.Offset < 0 || m.Size < 0 || !m.External && m.Offset+m.Size > int64(len(data)) {
				t.Errorf("%+v lies outside the file", m)
			}
		}
		if symbols, _ := ArIndex(bytes.NewReader(data), int64(len(data))); len(symbols) > len(data) {
			t.Errorf("%d symbols in %d bytes", len(symbols), len(data))
		}
	})
}

// checkAnyInput requires that whatever is accepted has sound names and can be read.
func checkAnyInput(t *testing.T, data []byte) {
	// Most of the size limit is spent, so that no run dwells on a sparse file.
	u := &unpacker{ctx: t.Context(), architecture: "amd64", budget: &budget{size: maxUnpackedSize - 16<<20}}
	defer func() { must(t, closeAll(u.files)) }()
	archive, err := u.read(u.source(vfs.Bytes(data), bytes.NewReader(data)))
	if err != nil {
		return
	}
	for name, node := range archive.Tree.All() {
		if name == "." || !fs.ValidPath(strings.ToValidUTF8(name, "?")) || node.Mode.IsRegular() != (node.Content != nil) {
			t.Errorf("%q is %+v", name, node)
		}
		if node.Content != nil {
			must(t, node.Content.CopyTo(u.ctx, io.Discard))
		}
	}
}

func FuzzDeb(f *testing.F) {
	w := debParts(f)
	for _, suffix := range []string{"", ".gz", ".bz2", ".xz", ".lzma", ".zst"} {
		w.Sh("rm -f deb; ar rc deb debian-binary control.tar data.tar" + suffix)
		f.Add(w.Read("deb"))
	}
	f.Fuzz(checkAnyInput)
}

func FuzzRPM(f *testing.F) {
	requires := rpmTags{rpmheader.RequireName: []string{"a"}, rpmheader.RequireVersion: []string{"1"}, rpmheader.RequireFlags: []uint32{12}, rpmheader.Epoch: []uint32{1}}
	f.Add(rpmOf(f, requires, newcPayload...))
	f.Add(rpmOf(f, nil, indexedPayload...))
	f.Add(rpmOf(f, rpmTags{rpmheader.PayloadDigest: []string{"00"}, rpmheader.FileCaps: []string{"=ep"}}, newcPayload...))
	f.Fuzz(checkAnyInput)
}

func FuzzPkgInfo(f *testing.F) {
	f.Add("pkgname = a\npkgver = 1-r1\ndepend = !b\ndepend = so:libc.so>=1\ndatahash = 00\n")
	f.Fuzz(func(t *testing.T, info string) {
		tree := vfs.NewTree()
		must(t, tree.Put(pkgInfoFile, &vfs.Node{Content: vfs.Bytes([]byte(info))}))
		u := &unpacker{ctx: t.Context(), budget: new(budget)}
		if archive, err := u.readPkgInfo(tree); err == nil && (hasPkgInfo(archive.Tree) || !archive.Kind.IsPackage()) {
			t.Errorf("got %+v", archive)
		}
	})
}

func FuzzOpen(f *testing.F) {
	w := testkit.New(f, "tar", "zip", "gzip", "zstd", "xz", "bzip2")
	w.Write("src/dir/file", "text text text text")
	w.Write("plain", string(tarOf(f, "usr/", "lib -> usr", "lib/a = 1", "b => lib/a", "fifo|", strings.Repeat("n", 120))))
	w.Sh(`ln -s dir src/link; truncate -s 1M src/holes; tar -b1 -Scf gnu src; tar -b1 --format=posix -Scf posix src; rm src/holes
		zip -qry a.zip src; gzip -k plain; zstd -q plain; xz -k0 plain; bzip2 -k plain`)
	for _, name := range strings.Fields("plain gnu posix a.zip plain.gz plain.zst plain.xz plain.bz2") {
		f.Add(w.Read(name))
	}
	files, link := dockerSave(f)
	f.Add(files.tar(f, link))
	f.Add(multiPlatform(f).tar(f))
	f.Fuzz(checkAnyInput)
}

// FuzzLayers changes names and their order, which tar's checksums and the
// digests keep FuzzOpen from doing.
func FuzzLayers(f *testing.F) {
	f.Add("usr/lib/a\nlib -> /usr/../usr/lib\n\nlib/b\nlib/.wh..wh..opq\n.wh.usr\nlib/")
	f.Fuzz(func(t *testing.T, script string) {
		b := (&unpacker{budget: new(budget)}).newBuilder()
		for entries := range strings.SplitSeq(script, "\n\n") {
			b.layer = layer{}
			for entry := range strings.SplitSeq(entries, "\n") {
				node := &vfs.Node{Content: vfs.Bytes(nil)}
				name, target, isLink := strings.Cut(entry, " -> ")
				if isLink {
					node = vfs.NewLink(target)
				} else if strings.HasSuffix(name, "/") {
					node = dirNode(0o755)
				}
				if b.put(name, node) != nil {
					return
				}
			}
		}
		var count int64
		for name := range b.tree.All() {
			if count++; name == "." || !fs.ValidPath(strings.ToValidUTF8(name, "?")) || count > b.budget.entries {
				t.Errorf("%q is entry %d of %d", name, count, b.budget.entries)
			}
		}
	})
}
