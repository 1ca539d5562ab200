package archive

import (
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// ImageParts is an image as it is stored, for another to be built on.
type ImageParts struct {
	Config []byte
	Layers []StoredLayer
}

// StoredLayer is the blob of a layer.
type StoredLayer struct {
	Content     *vfs.Content
	Compression Compression
}

func (u *unpacker) readImage(s store) (*Archive, error) {
	images, err := u.listImages(s)
	if err != nil {
		return nil, err
	}
	chosen, err := chooseImage(images, u.architecture)
	if err != nil {
		return nil, err
	}
	var layers []*vfs.Content
	for _, next := range chosen.layers {
		if content, err := s.content(next.name); err == nil {
			layers = append(layers, content)
		}
	}
	u.expectTars(layers...)
	b := u.newBuilder()
	for _, next := range chosen.layers {
		if err := u.applyLayer(b, s, next); err != nil {
			return nil, fmt.Errorf("layer %.200q: %w", next.name, err)
		}
	}
	parts, err := u.imageParts(s, chosen, layers)
	return &Archive{Kind: Image, Tree: b.tree, Env: chosen.env, Image: parts}, err
}

func (u *unpacker) imageParts(s store, chosen image, layers []*vfs.Content) (*ImageParts, error) {
	config, err := s.content(chosen.configFile)
	if err != nil {
		return nil, err
	}
	parts := new(ImageParts)
	if parts.Config, err = u.readDocument(config); err != nil {
		return nil, err
	}
	for _, content := range layers {
		err := u.withSource(content, func(in source) error {
			head, err := in.head()
			parts.Layers = append(parts.Layers, StoredLayer{content, compressionOf(head)})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// listImages prefers the OCI index, which alone lists every platform. Docker
// leaves it empty when it saves an image that has no tag.
func (u *unpacker) listImages(s store) (images []image, err error) {
	if s.isOCILayout() {
		images, err = u.ociImages(s)
	}
	if err == nil && len(images) == 0 && s.has(dockerManifestFile) {
		return u.dockerImages(s)
	}
	return images, err
}

// SeveralImagesError says that an architecture, or a smaller archive, is needed to pick an image.
type SeveralImagesError struct {
	Architectures []string
	list          string
}

func (e *SeveralImagesError) Error() string {
	return "it holds several images: " + e.list + "; save just one of them"
}

// baselineVariants are what an architecture's bare name means.
var baselineVariants = map[string]string{"amd64": "v1", "arm64": "v8", "arm": "v7"}

func chooseImage(images []image, architecture string) (image, error) {
	if len(images) == 0 {
		return image{}, errors.New("it holds no image")
	}
	fitting := images
	keep := func(fits func(platform) bool) {
		if len(fitting) > 1 {
			fitting = slices.DeleteFunc(slices.Clone(fitting), func(i image) bool { return !fits(i.platform) })
		}
	}
	if architecture != "" {
		keep(func(p platform) bool { return p.Architecture == architecture && (p.OS == "linux" || p.OS == "") })
		if len(fitting) == 0 {
			return image{}, fmt.Errorf("it holds no image for linux/%s, only %s", architecture, listOf(images))
		}
		keep(func(p platform) bool { return p.Variant == "" || p.Variant == baselineVariants[architecture] })
	}
	if len(fitting) != 1 {
		several := &SeveralImagesError{list: listOf(images)}
		for _, i := range fitting {
			if !slices.Contains(several.Architectures, i.platform.Architecture) {
				several.Architectures = append(several.Architectures, i.platform.Architecture)
			}
		}
		return image{}, several
	}
	return fitting[0], nil
}

func listOf(images []image) string {
	var names []string
	for _, i := range images {
		names = append(names, fmt.Sprintf("%.200q for %.50q", i.label, i.platform))
	}
	return strings.Join(names, ", ")
}

func (u *unpacker) applyLayer(b *builder, s store, next imageLayer) error {
	content, err := s.content(next.name)
	if err != nil {
		return err
	}
	if err := spend(&u.budget.layerBytes, content.Size, maxUnpackedSize, "the size of all layers"); err != nil {
		return err
	}
	if err := u.verify(content, next.digest); err != nil {
		return err
	}
	b.layer = layer{}
	var decoded hash.Hash
	err = u.withSource(content, func(in source) error {
		return u.withStream(in, func(s *stream) (err error) {
			if s.compression == Uncompressed {
				err = u.verify(content, next.decodedDigest)
			} else if next.decodedDigest != "" {
				decoded, err = next.decodedDigest.newHash()
				s.digest = decoded
			}
			if err != nil {
				return err
			}
			return s.readTar(b)
		})
	})
	if err != nil || decoded == nil {
		return err
	}
	return next.decodedDigest.match(decoded)
}
