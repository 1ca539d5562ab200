package oci

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/tarball"
)

var layerTypes = map[compress.Method]types.MediaType{
	compress.Gzip: types.OCILayer, compress.Zstd: types.OCILayerZStd, compress.None: types.OCIUncompressedLayer,
}

// A layout is the files of the artifact, as far as they are known.
type layout struct {
	files  map[string]*vfs.Content
	layers []v1.Descriptor
	config v1.ConfigFile
}

func (i *image) write(ctx context.Context, out *format.Output) error {
	l := &layout{files: map[string]*vfs.Content{}, config: *i.config.DeepCopy()}
	if base := i.Image.Base; base != nil {
		for _, blob := range base.Image.Layers {
			descriptor, err := l.addBlob(ctx, layerTypes[compress.Method(blob.Compression)], blob.Content)
			if err != nil {
				return err
			}
			l.layers = append(l.layers, descriptor)
		}
		// Tools pair history with layers, so there must be an entry for each or none.
		if len(l.config.History) == 0 {
			l.config.History = make([]v1.History, len(l.layers))
		}
	}
	return i.writeLayers(ctx, out, l, i.layers)
}

// writeLayers spools each layer, as a blob's name is its digest. It writes the
// artifact while all of them are at hand.
func (i *image) writeLayers(ctx context.Context, out *format.Output, l *layout, layers []*layer) error {
	if len(layers) == 0 {
		return i.writeLayout(ctx, out, l)
	}
	next, uncompressed := layers[0], sha256.New()
	writeTar := func(ctx context.Context, out *format.Output) error {
		return out.Compress(ctx, i.compression, func(stream *compress.Stream) error {
			stream.Hash(uncompressed)
			body := func(w io.Writer, _ string, node *vfs.Node) error { return out.Copy(ctx, w, node) }
			return tarball.Write(ctx, stream, next.time, next.files.All(), body)
		})
	}
	return out.Spool(ctx, writeTar, func(blob *vfs.Content) error {
		descriptor, err := l.addBlob(ctx, layerTypes[i.compression.Method], blob)
		if err != nil {
			return err
		}
		l.layers = append(l.layers, descriptor)
		l.config.RootFS.DiffIDs = append(l.config.RootFS.DiffIDs, v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(uncompressed.Sum(nil))})
		l.config.History = append(l.config.History, v1.History{Created: v1.Time{Time: next.time}, CreatedBy: "bundle pack", Comment: next.comment})
		return i.writeLayers(ctx, out, l, layers[1:])
	})
}

func (l *layout) addBlob(ctx context.Context, mediaType types.MediaType, content *vfs.Content) (v1.Descriptor, error) {
	digest, err := content.SHA256(ctx)
	descriptor := v1.Descriptor{MediaType: mediaType, Size: content.Size, Digest: v1.Hash{Algorithm: "sha256", Hex: digest}}
	l.files[blobName(descriptor)] = content
	return descriptor, err
}

func blobName(d v1.Descriptor) string { return "blobs/sha256/" + d.Digest.Hex }

func marshal[Document any](document Document) *vfs.Content {
	data, _ := json.Marshal(document) // it holds only text, numbers and times
	return vfs.Bytes(data)
}

// dockerManifest is an entry of manifest.json, which Docker before 25 reads in place of the index.
type dockerManifest struct {
	Config           string
	RepoTags, Layers []string
}

func (i *image) writeLayout(ctx context.Context, out *format.Output, l *layout) error {
	config, err := l.addBlob(ctx, types.OCIConfigJSON, marshal(l.config))
	if err != nil {
		return err
	}
	manifest, err := l.addBlob(ctx, types.OCIManifestSchema1, marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: config, Layers: l.layers, Annotations: i.annotations(),
	}))
	if err != nil {
		return err
	}
	repository, tag := reference(i.Request.Name, i.Request.Version)
	manifest.Platform = l.config.Platform()
	manifest.Annotations = map[string]string{
		annotationPrefix + "ref.name": tag,
		"io.containerd.image.name":    "localhost/" + repository + ":" + tag,
	}
	docker := dockerManifest{Config: blobName(config), RepoTags: []string{"localhost/" + repository + ":" + tag}}
	for _, layer := range l.layers {
		docker.Layers = append(docker.Layers, blobName(layer))
	}
	l.files["index.json"] = marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{manifest}})
	l.files["manifest.json"] = marshal([]dockerManifest{docker})
	l.files["oci-layout"] = marshal(map[string]string{"imageLayoutVersion": "1.0.0"})

	tree := vfs.NewTree()
	for _, name := range slices.Sorted(maps.Keys(l.files)) {
		if err := tree.Put(name, &vfs.Node{Mode: 0o644, Content: l.files[name]}); err != nil {
			return err
		}
	}
	body := func(w io.Writer, _ string, node *vfs.Node) error { return node.Content.CopyTo(ctx, w) }
	return out.Compress(ctx, compress.None.Default(), func(s *compress.Stream) error { return tarball.Write(ctx, s, i.Time, tree.All(), body) })
}

// reference returns the nearest repository and tag that registries and OCI layouts allow.
func reference(name, version string) (repository, tag string) {
	clean := func(s, separators, fallback string) string {
		s = regexp.MustCompile(separators).ReplaceAllString(s, "-")
		s = strings.Trim(s[:min(len(s), 128)], "-._")
		if s == "" {
			return fallback
		}
		return s
	}
	const separators = `[^A-Za-z0-9]{2,}|[^A-Za-z0-9._-]`
	return clean(strings.ToLower(name), separators, "image"), clean(version, separators, "latest")
}
