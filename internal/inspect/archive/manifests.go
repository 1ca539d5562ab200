package archive

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// image is one of the images in a store.
type image struct {
	label      string
	platform   platform
	env        []string
	configFile string
	layers     []imageLayer
}

type imageLayer struct {
	blob
	decodedDigest digest // where the blob's own is not known
}

type platform struct{ OS, Architecture, Variant string }

func (p platform) String() string { return path.Join(p.OS, p.Architecture, p.Variant) }

type imageConfig struct {
	platform
	Config struct{ Env []string }
	RootFS struct {
		DiffIDs []digest `json:"diff_ids"`
	}
}

type descriptor struct {
	MediaType   string
	Digest      digest
	Platform    platform
	Annotations struct {
		Name string `json:"io.containerd.image.name"`
		Tag  string `json:"org.opencontainers.image.ref.name"`
		Role string `json:"vnd.docker.reference.type"`
	}
}

// ociDocument is an index or a manifest.
type ociDocument struct {
	Manifests []descriptor
	Config    *descriptor
	Layers    []descriptor
}

var imageConfigTypes = []string{"", "application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"}

// isImage tells an image from a signature, attestation or other artifact.
func (d ociDocument) isImage() bool {
	isData := func(layer descriptor) bool { return strings.HasSuffix(layer.MediaType, "json") }
	return d.Config != nil && slices.Contains(imageConfigTypes, d.Config.MediaType) && !slices.ContainsFunc(d.Layers, isData)
}

// ociWalk collects the images that a layout's index leads to.
type ociWalk struct {
	*unpacker
	store  store
	seen   map[digest]bool
	images []image
	absent []digest // docker saves a whole index, but only the platforms it has pulled
}

func (u *unpacker) ociImages(s store) ([]image, error) {
	walk := &ociWalk{unpacker: u, store: s, seen: map[digest]bool{}}
	if err := walk.visit(blob{name: ociIndexFile}, descriptor{}, "", 0); err != nil {
		return nil, err
	}
	if len(walk.images) == 0 && len(walk.absent) > 0 {
		return nil, fmt.Errorf("the manifest %.200q is missing", walk.absent[0])
	}
	return walk.images, nil
}

func (w *ociWalk) visit(file blob, from descriptor, label string, depth int) error {
	if depth > maxIndexDepth {
		return overLimit("the nesting of indexes", maxIndexDepth)
	}
	document, err := readJSON[ociDocument](w.unpacker, w.store, file)
	if err != nil {
		return err
	}
	if document.isImage() {
		return w.add(document, from, label)
	}
	for _, next := range document.Manifests {
		if w.seen[next.Digest] || next.Annotations.Role == "attestation-manifest" || next.Platform.OS == "unknown" {
			continue
		}
		w.seen[next.Digest] = true
		if len(w.seen) > maxManifests {
			return overLimit("the number of manifests", maxManifests)
		}
		if !w.store.has(next.Digest.blob().name) {
			w.absent = append(w.absent, next.Digest)
		} else if err := w.visit(next.Digest.blob(), next, cmp.Or(label, next.Annotations.Name, next.Annotations.Tag), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (w *ociWalk) add(manifest ociDocument, from descriptor, label string) error {
	if len(manifest.Layers) > maxLayers {
		return errLayers
	}
	config, err := readJSON[imageConfig](w.unpacker, w.store, manifest.Config.Digest.blob())
	if err != nil {
		return err
	}
	found := image{label: cmp.Or(label, string(from.Digest)), platform: cmp.Or(from.Platform, config.platform), env: config.Config.Env}
	found.configFile = manifest.Config.Digest.blob().name
	for _, layer := range manifest.Layers {
		found.layers = append(found.layers, imageLayer{blob: layer.Digest.blob()})
	}
	w.images = append(w.images, found)
	return nil
}

var errLayers = overLimit("the number of layers", maxLayers)

type dockerManifest []struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// isDockerSave goes by more than the name manifest.json, which is a common one.
func (u *unpacker) isDockerSave(s store) bool {
	manifest, err := readJSON[dockerManifest](u, s, blob{name: dockerManifestFile})
	if err != nil {
		return s.has(dockerManifestFile) && s.has(dockerTagsFile)
	}
	return len(manifest) > 0 && manifest[0].Config != "" && manifest[0].Layers != nil
}

func (u *unpacker) dockerImages(s store) ([]image, error) {
	manifest, err := readJSON[dockerManifest](u, s, blob{name: dockerManifestFile})
	if err != nil {
		return nil, err
	}
	if len(manifest) > maxManifests {
		return nil, overLimit("the number of manifests", maxManifests)
	}
	var images []image
	for _, entry := range manifest {
		if len(entry.Layers) > maxLayers {
			return nil, errLayers
		}
		config, err := readJSON[imageConfig](u, s, blob{name: entry.Config})
		if err != nil {
			return nil, err
		}
		if len(config.RootFS.DiffIDs) != len(entry.Layers) {
			return nil, fmt.Errorf("%.200q and %s differ in the number of layers", entry.Config, dockerManifestFile)
		}
		found := image{label: cmp.Or(cmp.Or(entry.RepoTags...), entry.Config), platform: config.platform, env: config.Config.Env}
		found.configFile = entry.Config
		for i, name := range entry.Layers {
			found.layers = append(found.layers, imageLayer{blob{name: name}, config.RootFS.DiffIDs[i]})
		}
		images = append(images, found)
	}
	return images, nil
}
