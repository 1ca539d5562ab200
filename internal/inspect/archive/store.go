package archive

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

const (
	ociMarkerFile      = "oci-layout"
	ociIndexFile       = "index.json"
	dockerManifestFile = "manifest.json"
	dockerTagsFile     = "repositories"
)

var errDigest = errors.New("its digest is wrong; the file is truncated or damaged")

// store is the directory or tarball that holds an image's documents and layers.
type store struct {
	root *vfs.Root
	dir  string // if it is a directory of this machine
}

func directoryStore(dir string) store {
	if real, err := vfs.RealPath(dir); err == nil {
		dir = real // vfs.Dir would apply ".." before links
	}
	return store{vfs.NewRoot(vfs.Dir(dir)), dir}
}

func treeStore(tree *vfs.Tree) store { return store{root: vfs.NewRoot(tree)} }

// IsImageLayout reports whether a directory is an OCI image layout.
func IsImageLayout(dir string) bool { return directoryStore(dir).isOCILayout() }

func (s store) isOCILayout() bool { return s.has(ociMarkerFile) && s.has(ociIndexFile) }

func (s store) has(name string) bool {
	_, err := s.content(name)
	return err == nil
}

func (s store) content(name string) (*vfs.Content, error) {
	entry, err := s.root.Resolve("/" + name)
	switch {
	case err != nil:
		return nil, err
	case !entry.Info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case s.dir == "":
		return entry.Info.Sys().(*vfs.Node).Content, nil
	}
	return vfs.HostContent(vfs.Entry{Path: s.dir + entry.Path, Info: entry.Info}), nil
}

// digest is ALGORITHM:HEX.
type digest string

func (d digest) newHash() (hash.Hash, error) {
	switch algorithm, _, _ := strings.Cut(string(d), ":"); algorithm {
	case "sha256":
		return sha256.New(), nil
	case "sha512":
		return sha512.New(), nil
	}
	return nil, fmt.Errorf("the digest %.200q is of an unknown kind", d)
}

func (d digest) match(sum hash.Hash) error {
	if _, want, _ := strings.Cut(string(d), ":"); want != hex.EncodeToString(sum.Sum(nil)) {
		return errDigest
	}
	return nil
}

// blob is a file of a store.
type blob struct {
	name   string
	digest digest // if known
}

func (d digest) blob() blob { return blob{"blobs/" + strings.Replace(string(d), ":", "/", 1), d} }

func (u *unpacker) verify(content *vfs.Content, want digest) error {
	if want == "" {
		return nil
	}
	sum, err := want.newHash()
	if err != nil {
		return err
	}
	if err := content.CopyTo(u.ctx, sum); err != nil {
		return err
	}
	return want.match(sum)
}

// readJSON decodes one of an image's documents.
func readJSON[Document any](u *unpacker, s store, file blob) (document Document, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%.200q: %w", file.name, err)
		}
	}()
	content, err := s.content(file.name)
	if err != nil {
		return document, err
	}
	data, err := u.readDocument(content)
	if err != nil {
		return document, err
	}
	if err := u.verify(vfs.Bytes(data), file.digest); err != nil {
		return document, err
	}
	if bytes.Count(data, []byte(",")) > maxDocumentValues {
		return document, overLimit("the number of values", maxDocumentValues)
	}
	err = json.Unmarshal(data, &document)
	return document, err
}
