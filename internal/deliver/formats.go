package deliver

import (
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/apk"
	"github.com/bundle/bundle/internal/deliver/format/archlinux"
	"github.com/bundle/bundle/internal/deliver/format/deb"
	"github.com/bundle/bundle/internal/deliver/format/dir"
	"github.com/bundle/bundle/internal/deliver/format/oci"
	"github.com/bundle/bundle/internal/deliver/format/rpm"
	"github.com/bundle/bundle/internal/deliver/format/tarball"
	"github.com/bundle/bundle/internal/deliver/format/zip"
	"github.com/bundle/bundle/manifest"
)

// formats has a row for each name that a manifest accepts.
var formats = map[manifest.Format]format.Format{
	manifest.TarGz:     tarball.Format{Method: compress.Gzip},
	manifest.TarZst:    tarball.Format{Method: compress.Zstd},
	manifest.Zip:       zip.Format{},
	manifest.Deb:       deb.Format{},
	manifest.RPM:       rpm.Format{},
	manifest.APK:       apk.Format{},
	manifest.ArchLinux: archlinux.Format{},
	manifest.OCI:       oci.Format{},
	manifest.Dir:       dir.Format{},
}
