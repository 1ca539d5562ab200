package rpm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	rpmlib "go.digitalxero.dev/rpm"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/rules/relation"
)

// An rpm is a lead, a header of digests and signatures, the main header and a
// payload. The library can stream files (WithOpener), but its Compressor is a
// closed interface: it would run gzip on one core, and zstd with a window and
// workers that are not ours to set. So it builds a package without files, whose
// headers get the tags that describe our payload, which replaces its own.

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

var scriptlets = map[packaging.Phase]struct {
	scriptTag, programTag int
	sense                 rpmlib.Sense
}{
	packaging.PreInstall:  {1023, 1085, rpmlib.SenseScriptPre},
	packaging.PostInstall: {1024, 1086, rpmlib.SenseScriptPost},
	packaging.PreRemove:   {1025, 1087, rpmlib.SenseScriptPreUn},
	packaging.PostRemove:  {1026, 1088, rpmlib.SenseScriptPostUn},
}

const ldconfigScript = "#!/bin/sh\nif command -v ldconfig >/dev/null; then ldconfig; fi\n"

func (r *rpm) write(ctx context.Context, out *format.Output) error {
	b := r.metadata().WithTempDir(out.TempDir)
	r.addRelations(b)
	r.addScriptlets(b)
	r.addLinkScriptlets(b)
	var archiveSize int64
	writePayload := func(ctx context.Context, out *format.Output) (err error) {
		archiveSize, err = r.writePayload(ctx, out, b)
		return err
	}
	return out.Spool(ctx, writePayload, func(payload *vfs.Content) error {
		// The first header covers the second, so that one is rendered first.
		_, header, err := renderHeaders(ctx, b)
		if err != nil {
			return err
		}
		putSize(b.AddCustomSig, sigSize, sigLongSize, header.Size+payload.Size)
		putSize(b.AddCustomSig, sigPayloadSize, sigLongArchiveSize, archiveSize)
		if err := r.seal(ctx, b, header, payload); err != nil {
			return err
		}
		start, header, err := renderHeaders(ctx, b)
		if err != nil {
			return err
		}
		return vfs.Concatenate(ctx, out, start, header, payload)
	})
}

func (r *rpm) metadata() rpmlib.PackageBuilder {
	m := r.Request
	summary, _, _ := strings.Cut(r.Description, "\n")
	b := rpmlib.NewPackage().
		WithName(r.name).WithArch(r.Machine.RPM).
		WithVersion(r.Version).WithRelease(r.Release).
		WithSummary(cmp.Or(m.RPM.Summary, summary)).WithDescription(r.Description).
		WithLicense(cmp.Or(m.License, "Unspecified")).WithGroup(cmp.Or(m.RPM.Group, "Unspecified")).
		WithURL(m.Homepage).WithVendor(m.RPM.Vendor).WithPackager(cmp.Or(m.RPM.Packager, m.Maintainer)).
		WithBuildHost("localhost").WithBuildTime(r.Time)
	if epoch, err := strconv.ParseUint(m.Epoch, 10, 32); err == nil {
		b.WithEpoch(uint32(epoch))
	}
	return b
}

func (r *rpm) addRelations(b rpmlib.PackageBuilder) {
	for field, set := range map[relation.Field]rpmlib.RelationSetBuilder{
		relation.Depends: b.Requires(), relation.Recommends: b.Recommends(), relation.Suggests: b.Suggests(),
		relation.Conflicts: b.Conflicts(), relation.Replaces: b.Obsoletes(), relation.Provides: b.Provides(),
	} {
		for _, entry := range slices.Compact(slices.Sorted(slices.Values(r.Relations[field]))) {
			set.AddParsed(entry)
		}
	}
	for _, f := range r.features() {
		requireFeature(b, f.name, f.since)
	}
}

// A feature is something that an old rpm lacks.
type feature struct{ name, since string }

// features lists those that the version and the relations use.
func (r *rpm) features() (used []feature) {
	versions, hasRich := r.Version+r.Release, false
	for _, entries := range r.Relations {
		for _, entry := range entries {
			_, version, _ := strings.Cut(entry, " ")
			versions += version
			hasRich = hasRich || strings.HasPrefix(entry, "(")
		}
	}
	if hasRich {
		used = append(used, feature{"RichDependencies", "4.12.0-1"})
	}
	if strings.Contains(versions, "~") {
		used = append(used, feature{"TildeInVersions", "4.10.0-1"})
	}
	if strings.Contains(versions, "^") {
		used = append(used, feature{"CaretInVersions", "4.15.0-1"})
	}
	return used
}

// requirements lists what the header requires of a system.
func (r *rpm) requirements() []string {
	required := slices.Clone(r.Relations[relation.Depends])
	for _, f := range r.features() {
		required = append(required, "rpmlib("+f.name+")")
	}
	for _, script := range r.Scripts {
		if script != "" {
			required = append(required, packaging.Interpreter(script)[0])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(required)))
}

// requireFeature makes an rpm that is too old for the package refuse it.
func requireFeature(b rpmlib.PackageBuilder, feature, since string) {
	b.Requires().With("rpmlib("+feature+")", since, rpmlib.SenseRPMLIB|rpmlib.SenseLessEqual)
}

// addScriptlets names each script's interpreter, since rpm ignores a #! line.
func (r *rpm) addScriptlets(b rpmlib.PackageBuilder) {
	for _, phase := range packaging.Phases {
		script := r.Scripts[phase]
		if script == "" && len(r.Public) > 0 && (phase == packaging.PostInstall || phase == packaging.PostRemove) {
			script = ldconfigScript
		}
		if script == "" {
			continue
		}
		command, tags := packaging.Interpreter(script), scriptlets[phase]
		program := rpmlib.EntryString(command[0])
		if len(command) > 1 {
			program = rpmlib.EntryStringSlice(command)
			requireFeature(b, "ScriptletInterpreterArgs", "4.0.3-1")
		}
		b.AddCustomTag(tags.scriptTag, rpmlib.EntryString(script)).AddCustomTag(tags.programTag, program)
		b.Requires().With(command[0], "", rpmlib.SenseInterp|tags.sense)
	}
}

// seal adds the digest and the signatures that cover header and payload.
func (r *rpm) seal(ctx context.Context, b rpmlib.PackageBuilder, header, payload *vfs.Content) error {
	hash := md5.New()
	if err := vfs.Concatenate(ctx, hash, header, payload); err != nil {
		return err
	}
	b.AddCustomSig(sigMD5, rpmlib.EntryBytes(hash.Sum(nil)))
	if r.Signer == nil {
		return nil
	}
	covered := map[int][]*vfs.Content{sigDSAHeader: {header}, sigGPG: {header, payload}}
	if r.Signer.IsRSA() {
		covered = map[int][]*vfs.Content{sigRSAHeader: {header}, sigPGP: {header, payload}}
	}
	for tag, parts := range covered {
		signature, err := r.Signer.Sign(ctx, openpgp.DetachSign, r.Time, parts...)
		if err != nil {
			return err
		}
		b.AddCustomSig(tag, rpmlib.EntryBytes(signature))
	}
	return nil
}

// putSize uses the 64-bit tag only where it must, as rpm does. The library's
// own 32-bit tag cannot be removed then, and rpm prefers the long one.
func putSize(add func(int, rpmlib.IndexEntry) rpmlib.PackageBuilder, tag, longTag int, size int64) {
	add(tag, rpmlib.EntryUint32([]uint32{uint32(min(size, math.MaxUint32))}))
	if size > math.MaxUint32 {
		add(longTag, rpmlib.EntryUint64([]uint64{uint64(size)}))
	}
}

// renderHeaders returns what comes before the main header, and that header.
func renderHeaders(ctx context.Context, b rpmlib.PackageBuilder) (start, header *vfs.Content, err error) {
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
