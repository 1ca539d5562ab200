package emit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/binary"
	"io"
	"math"
	"strconv"
	"strings"

	"go.digitalxero.dev/rpm"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/relation"
	"github.com/bundle/bundle/manifest"
)

// An rpm is a lead, a header of digests and signatures, the main header and a
// payload. nfpm's rpm library compresses on one core and takes no other
// compressor. So it builds a package without files, whose headers are given the
// tags that describe our payload, and our payload takes the place of its own.

// Tags of the signature header, from rpm's rpmtag.h.
const (
	sigDSAHeader       = 267 // for every kind of key but RSA
	sigRSAHeader       = 268
	sigLongSize        = 270
	sigLongArchiveSize = 271
	sigSize            = 1000
	sigPGP             = 1002
	sigMD5             = 1004
	sigGPG             = 1005
	sigPayloadSize     = 1007
)

var scriptlets = map[phase]struct {
	scriptTag, programTag int
	sense                 rpm.Sense
}{
	preInstall:  {1023, 1085, rpm.SenseScriptPre},
	postInstall: {1024, 1086, rpm.SenseScriptPost},
	preRemove:   {1025, 1087, rpm.SenseScriptPreUn},
	postRemove:  {1026, 1088, rpm.SenseScriptPostUn},
}

const ldconfigScript = "#!/bin/sh\nif command -v ldconfig >/dev/null; then ldconfig; fi\n"

func (e *emitter) writeRPM(ctx context.Context, w io.Writer) error {
	b := e.rpmMetadata()
	e.addRPMRelations(b)
	e.addScriptlets(b)
	var archiveSize int64
	writePayload := func(ctx context.Context, w io.Writer) (err error) {
		archiveSize, err = e.writeRPMPayload(ctx, w, b)
		return err
	}
	return e.stage.spool(ctx, writePayload, func(payload *vfs.Content) error {
		// The first header covers the second, so that one is rendered first.
		_, header, err := renderHeaders(ctx, b)
		if err != nil {
			return err
		}
		putSize(b.AddCustomSig, sigSize, sigLongSize, header.Size+payload.Size)
		putSize(b.AddCustomSig, sigPayloadSize, sigLongArchiveSize, archiveSize)
		if err := e.sealRPM(ctx, b, header, payload); err != nil {
			return err
		}
		start, header, err := renderHeaders(ctx, b)
		if err != nil {
			return err
		}
		return concatenate(ctx, w, start, header, payload)
	})
}

func (e *emitter) rpmMetadata() rpm.PackageBuilder {
	m := e.Manifest
	summary, _, _ := strings.Cut(description(m), "\n")
	b := rpm.NewPackage().
		WithName(PackageName(m.Name, manifest.RPM)).WithArch(packageArch(e.Arch, manifest.RPM)).
		WithVersion(relation.PackageVersion(m.Version)).WithRelease(release(m)).
		WithSummary(cmp.Or(m.RPM.Summary, summary)).WithDescription(description(m)).
		WithLicense(cmp.Or(m.License, "Unspecified")).WithGroup(cmp.Or(m.RPM.Group, "Unspecified")).
		WithURL(m.Homepage).WithVendor(m.RPM.Vendor).WithPackager(cmp.Or(m.RPM.Packager, m.Maintainer)).
		WithBuildHost("localhost").WithBuildTime(e.time).WithTempDir(e.stage.hidden)
	if epoch, err := strconv.ParseUint(m.Epoch, 10, 32); err == nil {
		b.WithEpoch(uint32(epoch))
	}
	return b
}

func (e *emitter) addRPMRelations(b rpm.PackageBuilder) {
	all := []string{"= " + versionRelease(e.Manifest)}
	for f, set := range map[field]rpm.RelationSetBuilder{
		depends: b.Requires(), recommends: b.Recommends(), suggests: b.Suggests(),
		conflicts: b.Conflicts(), replaces: b.Obsoletes(), provides: b.Provides(),
	} {
		for _, r := range e.relations(manifest.RPM, f) {
			set.AddParsed(r)
			all = append(all, r)
		}
	}
	var rich, tilde, caret bool
	for _, r := range all {
		_, version, _ := strings.Cut(r, " ")
		rich, tilde, caret = rich || isRich(r), tilde || strings.Contains(version, "~"), caret || strings.Contains(version, "^")
	}
	if rich {
		requireFeature(b, "RichDependencies", "4.12.0-1")
	}
	if tilde {
		requireFeature(b, "TildeInVersions", "4.10.0-1")
	}
	if caret {
		requireFeature(b, "CaretInVersions", "4.15.0-1")
	}
}

// requireFeature makes an rpm that is too old for the package refuse it.
func requireFeature(b rpm.PackageBuilder, feature, since string) {
	b.Requires().With("rpmlib("+feature+")", since, rpm.SenseRPMLIB|rpm.SenseLessEqual)
}

// addScriptlets names each script's interpreter, since rpm ignores a #! line.
func (e *emitter) addScriptlets(b rpm.PackageBuilder) {
	for _, phase := range phases {
		script := e.packaging[manifest.RPM].scripts[phase]
		if script == "" && e.Packages[manifest.RPM].Ldconfig && (phase == postInstall || phase == postRemove) {
			script = ldconfigScript
		}
		if script == "" {
			continue
		}
		command, tags := interpreter(script), scriptlets[phase]
		program := rpm.EntryString(command[0])
		if len(command) > 1 {
			program = rpm.EntryStringSlice(command)
			requireFeature(b, "ScriptletInterpreterArgs", "4.0.3-1")
		}
		b.AddCustomTag(tags.scriptTag, rpm.EntryString(script)).AddCustomTag(tags.programTag, program)
		b.Requires().With(command[0], "", rpm.SenseInterp|tags.sense)
	}
}

// sealRPM adds the digest and the signatures that cover header and payload.
func (e *emitter) sealRPM(ctx context.Context, b rpm.PackageBuilder, header, payload *vfs.Content) error {
	hash := md5.New()
	if err := concatenate(ctx, hash, header, payload); err != nil {
		return err
	}
	b.AddCustomSig(sigMD5, rpm.EntryBytes(hash.Sum(nil)))
	signer := e.packaging[manifest.RPM].signer
	if signer == nil {
		return nil
	}
	covered := map[int][]*vfs.Content{sigDSAHeader: {header}, sigGPG: {header, payload}}
	if signer.isRSA {
		covered = map[int][]*vfs.Content{sigRSAHeader: {header}, sigPGP: {header, payload}}
	}
	for tag, parts := range covered {
		signature, err := signer.sign(ctx, parts...)
		if err != nil {
			return err
		}
		b.AddCustomSig(tag, rpm.EntryBytes(signature))
	}
	return nil
}

// putSize uses the 64-bit tag only where it must, as rpm does. The library's
// own 32-bit tag cannot be removed then, and rpm prefers the long one.
func putSize(add func(int, rpm.IndexEntry) rpm.PackageBuilder, tag, longTag int, size int64) {
	add(tag, rpm.EntryUint32([]uint32{uint32(min(size, math.MaxUint32))}))
	if size > math.MaxUint32 {
		add(longTag, rpm.EntryUint64([]uint64{uint64(size)}))
	}
}

// renderHeaders returns what comes before the main header, and that header.
func renderHeaders(ctx context.Context, b rpm.PackageBuilder) (start, header *vfs.Content, err error) {
	built, err := b.Build()
	if err != nil {
		return nil, nil, err
	}
	var buffer bytes.Buffer
	if err := built.Write(ctx, &buffer); err != nil {
		return nil, nil, err
	}
	const leadSize, introSize, indexEntrySize = 96, 16, 16
	data := buffer.Bytes()
	end := func(at int) int {
		return at + introSize + indexEntrySize*int(binary.BigEndian.Uint32(data[at+8:])) + int(binary.BigEndian.Uint32(data[at+12:]))
	}
	at := (end(leadSize) + 7) &^ 7
	return vfs.Bytes(data[:at]), vfs.Bytes(data[at:end(at)]), nil
}

func concatenate(ctx context.Context, w io.Writer, parts ...*vfs.Content) error {
	for _, part := range parts {
		if err := part.CopyTo(ctx, w); err != nil {
			return err
		}
	}
	return nil
}
