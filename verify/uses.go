package verify

// Which ELF files run on a target, and reading what they demand of its hardware.

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/hardware"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/rules/compat"
)

// A use is an ELF file that runs on the target.
type use struct {
	file        *ldso.Object
	label, real string
	// in and object are the first process that has the file, and its place there.
	// A static program has neither.
	in     *inspection
	object *load.Object

	ours bool
	// linked is set if a NEEDED entry leads to the file.
	linked bool
	// essential is set if more than optional plugins bring it.
	essential bool
	plugins   []string
	// ofAddOn is set if one of the plugins is in a part, which is installed for its sake.
	ofAddOn bool
	// scan is set if its instructions are to be read.
	scan bool
}

// usage collects the uses of a deployment.
type usage struct {
	uses   []*use
	byPath map[string]*use
	// drivers holds the copies of NVIDIA's driver library that get loaded.
	drivers []*load.Object
}

// readCache keeps what was read of each file's code, for the other targets.
type readCache struct {
	gpuCode      parallel.Memo[*ldso.Object, gpucode.Code]
	instructions parallel.Memo[*ldso.Object, *cpucode.Use]
}

// addUses notes what an inspected process loaded last.
func (d *deployment) addUses(in *inspection) {
	if in.ELF == nil {
		return
	}
	if d.byPath == nil {
		d.byPath = map[string]*use{}
	}
	d.drivers = append(d.drivers, in.drivers...)
	added := in.Added()
	isAddOn := len(added) > 0 && d.isInPart(added[0])
	for _, o := range added {
		if isStandIn(o.Real) {
			continue
		}
		u := d.byPath[o.Real]
		if u == nil {
			u = &use{file: o.Image.ELF, label: d.label(o), real: o.Real, in: in, object: o}
			d.byPath[o.Real], d.uses = u, append(d.uses, u)
		}
		isOpened := slices.ContainsFunc(in.Opened, func(need load.Need) bool { return need.Provider == o })
		u.ours = u.ours || d.isOurs(o)
		u.linked = u.linked || o.Parent != nil && !isOpened
		if in.optionalPlugin == "" {
			u.essential = true
		} else {
			u.plugins = lists.AppendNew(u.plugins, in.optionalPlugin)
			u.ofAddOn = u.ofAddOn || isAddOn
		}
	}
}

func (d *deployment) addStaticUses() {
	for _, m := range d.Binaries {
		if m.ELF != nil && m.ELF.Kind == elffile.Static {
			d.uses = append(d.uses, &use{file: m.ELF, label: d.Label(m.Name), real: d.root.Real(d.Path(m.Name)), ours: true, essential: true})
		}
	}
}

// isVariant reports whether the file is one of several, for different processors.
func (u *use) isVariant() bool {
	return u.file.Kind == elffile.Library && (compat.InVariantDir(u.real) || compat.HasVariantName(u.real))
}

// chooseScans picks the files whose instructions are read: those that the user
// is likely to have compiled. Reading all of a system's takes several times as
// long as the rest of the check, so that is left out unless a processor is named.
func (d *deployment) chooseScans() (skipped []*problem) {
	const mostSystemBytes = 64 << 20
	var system []*use
	var systemBytes uint64
	isRoot := d.isRootOfSystem()
	for _, u := range d.uses {
		u.scan = u.ours && d.baseline() != 0 && !u.isVariant() && !d.isThirdParty(u)
		if name, _ := d.NameAt(u.real); u.scan && (isRoot && isSystemPath("/"+name) || d.Dir != "" && isSystemPath(path.Join(d.Dir, name))) {
			system, systemBytes = append(system, u), systemBytes+u.file.Size
		}
	}
	if d.CPU != "" || systemBytes <= mostSystemBytes {
		return nil
	}
	for _, u := range system {
		u.scan = false
	}
	return []*problem{{code: code.UncheckedHardware, cause: "system " + d.Name, severity: Note, fix: "name a processor with --cpu to have them scanned",
		message: fmt.Sprintf("the instructions of %s of the system were not scanned", text.Count(len(system), "file"))}}
}

// isThirdParty reports whether a library is part of the platform, a GPU vendor's,
// or was vendored from a package. Their makers chose their processors with care.
func (d *deployment) isThirdParty(u *use) bool {
	soname := u.file.Soname
	if soname == "" {
		return false
	}
	if library := d.recordedLibrary(u.real, soname); library != nil && library.Origin != nil && library.Origin.Package != "" {
		return true
	}
	return rules.For(soname).IsPlatform() || compat.VendorOf(soname) != ""
}

func (d *deployment) isRootOfSystem() bool {
	_, err := fs.Lstat(d.FS, "etc/os-release")
	return err == nil
}

// isSystemPath reports whether only a package manager puts files at a path.
func isSystemPath(file string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(file, "/"), "/")
	return slices.Contains(rules.BinaryDirs, top) || top == "usr" && !vfs.Contains("/usr/local", file)
}

// readDemands returns what each use demands, in their order.
func (d *deployment) readDemands(ctx context.Context) ([]*hardware.File, error) {
	return parallel.Map(ctx, d.uses, func(u *use) (*hardware.File, error) {
		f := &hardware.File{Name: u.label, Soname: u.file.Soname, Needed: u.file.Needed, Marked: hardware.MarkedLevel(u.file)}
		if !u.essential {
			f.Plugins, f.OfAddOn = u.plugins, u.ofAddOn
		}
		// The loader enforces the mark of whatever is linked, and is not a variant to it.
		if f.Marked != 0 && u.isVariant() && (!u.linked || compat.InVariantDir(u.real)) {
			f.Marked = 0
		}
		if hardware.HasGPUCode(u.file) && (u.ours || d.View.Profile == nil) {
			f.GPU, f.GPUError = readOnce(d, &d.gpuCode, u, hardware.ReadGPUCode)
		}
		if u.scan {
			f.Unmarked, f.CPUError = readOnce(d, &d.instructions, u, func(r io.ReaderAt, o *ldso.Object) (*cpucode.Use, error) {
				return cpucode.Scan(r, o.File, compat.Symbols{})
			})
		}
		return f, nil
	})
}

func readOnce[T any](d *deployment, cache *parallel.Memo[*ldso.Object, T], u *use, read func(io.ReaderAt, *ldso.Object) (T, error)) (T, error) {
	return cache.Get(u.file, func() (none T, _ error) {
		entry, err := d.root.Resolve(u.real)
		if err != nil {
			return none, vfs.Cause(err)
		}
		file, err := d.root.Open(entry)
		if err != nil {
			return none, vfs.Cause(err)
		}
		defer file.Close()
		return read(file, u.file)
	})
}
