// Package oci writes a container image as a tar of an OCI layout, which skopeo,
// podman and docker load read.
//
// The layers are ordered by how seldom they change: the base or the system's
// libraries, the vendored libraries, each part, and the bundle's own files.
package oci

import (
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Format is a container image.
type Format struct{}

// Traits makes each part a layer of the one image.
func (Format) Traits() format.Traits { return format.Traits{HoldsAllParts: true} }

// Check implements format.Checker.
func (Format) Check(m *manifest.Manifest) error {
	_, err := compression(m)
	return err
}

// An image is one that is being prepared or written.
type image struct {
	format.Job
	compression compress.Setting
	// beneath is the file system of the base, or that of the system's layer.
	beneath  *vfs.Tree
	accounts accounts
	layers   []*layer
	config   *v1.ConfigFile
	findings []verify.Finding
}

// Prepare implements format.Format.
func (Format) Prepare(job format.Job) (_ *format.Artifact, err error) {
	i := &image{Job: job}
	if i.compression, err = compression(&job.Request.Manifest); err != nil {
		return nil, err
	}
	files, err := job.Installed(manifest.OCI)
	if err != nil {
		return nil, err
	}
	if job.Image.Base != nil {
		err = i.startFromBase()
	} else {
		err = i.startEmpty(files)
	}
	if err != nil {
		return nil, err
	}
	if err := i.addLayers(files); err != nil {
		return nil, err
	}
	if err := i.configure(); err != nil {
		return nil, err
	}
	return &format.Artifact{Name: job.FileName(".oci.tar"), Findings: i.findings, Compression: i.compression, Write: i.write}, nil
}

func compression(m *manifest.Manifest) (compress.Setting, error) {
	setting, err := compress.Parse(m.Compression, compress.Gzip)
	if _, known := layerTypes[setting.Method]; err == nil && !known {
		err = fmt.Errorf("the layers of an image cannot be compressed with %s; use gzip, zstd or none, or pack the image on its own", setting.Method)
	}
	return setting, err
}
