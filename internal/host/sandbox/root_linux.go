package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const noPrivileges = unix.MS_NOSUID | unix.MS_NODEV

var (
	devices     = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
	deviceLinks = map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
	}
)

// enterRoot builds the root, and makes it the only file system in sight.
func enterRoot(r *request) error {
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("mounting: %w", err)
	}
	if err := unix.Mount("tmpfs", r.MountPoint, "tmpfs", noPrivileges, "mode=755"); err != nil {
		return fmt.Errorf("mounting the root: %w", err)
	}
	// A layer may hold the mount point, and is not to show the root a second time.
	if err := unix.Mount("", r.MountPoint, "", unix.MS_UNBINDABLE, ""); err != nil {
		return fmt.Errorf("mounting the root: %w", err)
	}
	if err := os.Chdir(r.MountPoint); err != nil {
		return err
	}
	writable := []string{"/dev/shm", "/dev/pts", "/proc"}
	for _, m := range r.Mounts {
		if err := m.make(); err != nil {
			return fmt.Errorf("mounting %s: %w", m.Path, err)
		}
		if m.Kind == writableDir {
			writable = append(writable, m.Path)
		}
	}
	// This stacks the old root on the new one, from where it can be detached.
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("changing the root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("detaching the old root: %w", err)
	}
	if err := r.Emulator.register(); err != nil {
		return fmt.Errorf("registering qemu: %w", err)
	}
	return makeReadOnly(writable)
}

// make carries out the step in the working directory.
func (m mount) make() error {
	at := "." + m.Path
	switch m.Kind {
	case newLink:
		return os.Symlink(m.Source, at)
	case boundFile:
		return bindFile(m.Source, at)
	}
	if err := os.Mkdir(at, 0o755); err != nil {
		return err
	}
	switch m.Kind {
	case boundDir:
		return unix.Mount(m.Source, at, "", unix.MS_BIND|unix.MS_REC, "")
	case writableDir:
		return unix.Mount("tmpfs", at, "tmpfs", noPrivileges, "mode=755")
	case procDir:
		return mountProc(at)
	case sysDir:
		// A container that hides parts of /sys forbids a new one. Few programs need it.
		_ = unix.Mount("sysfs", at, "sysfs", noPrivileges|unix.MS_NOEXEC|unix.MS_RDONLY, "")
	case devDir:
		return fillDev(at)
	}
	return nil
}

// mountProc gives the kernel's settings mounts of their own, which become
// read-only with all others. What belongs to a process stays writable.
func mountProc(dir string) error {
	if err := unix.Mount("proc", dir, "proc", noPrivileges|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() == "1" || entry.Type()&fs.ModeSymlink != 0 {
			continue
		}
		at := path.Join(dir, entry.Name())
		if err := unix.Mount(at, at, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	return err
}

func bindFile(source, at string) error {
	if err := os.WriteFile(at, nil, 0o644); err != nil {
		return err
	}
	return unix.Mount(source, at, "", unix.MS_BIND, "")
}

func fillDev(dir string) error {
	for _, device := range devices {
		if err := bindFile(device, path.Join(dir, path.Base(device))); err != nil {
			return fmt.Errorf("%s: %w", device, err)
		}
	}
	for name, target := range deviceLinks {
		if err := os.Symlink(target, path.Join(dir, name)); err != nil {
			return err
		}
	}
	if err := (mount{Kind: writableDir, Path: "/dev/shm"}).make(); err != nil {
		return err
	}
	terminals := path.Join(dir, "pts")
	if err := os.Mkdir(terminals, 0o755); err != nil {
		return err
	}
	return unix.Mount("devpts", terminals, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666")
}

// register lets the command's children be of the other architecture too. It
// changes only the sandbox's own binfmt_misc. A kernel without such refuses the mount.
func (e *emulator) register() error {
	const dir = "/proc/sys/fs/binfmt_misc"
	if e != nil && unix.Mount("binfmt_misc", dir, "binfmt_misc", noPrivileges|unix.MS_NOEXEC, "") == nil {
		return os.WriteFile(dir+"/register", []byte(e.Rule), 0)
	}
	return nil
}

var mountInfoEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// makeReadOnly goes through every mount, as a bound directory brings those below it along.
func makeReadOnly(except []string) error {
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(table)) {
		const mountPointField = 4
		at := mountInfoEscapes.Replace(strings.Split(line, " ")[mountPointField])
		if slices.Contains(except, at) {
			continue
		}
		var stat unix.Statfs_t
		err := unix.Statfs(at, &stat)
		if errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOENT) {
			continue // the command cannot reach it either
		}
		// The kernel refuses to lift a restriction that came with a mount.
		flags := unix.MS_REMOUNT | unix.MS_BIND | unix.MS_RDONLY | unix.MS_NOSUID | uintptr(stat.Flags&(unix.ST_NOEXEC|unix.ST_NODEV))
		if !slices.Contains(devices, at) {
			flags |= unix.MS_NODEV
		}
		if err == nil {
			err = unix.Mount("", at, "", flags, "")
		}
		// EINVAL is for a mount that another one hides.
		if err != nil && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("making %s read-only: %w", at, err)
		}
	}
	return nil
}
