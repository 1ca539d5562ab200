package sandbox

// A seccomp filter holds each call that takes a path, and tells the supervisor.
// That reads the path from the caller's memory, looks whether the file exists,
// and lets the call go on. Unlike ptrace, this leaves debuggers and sanitizers
// free to work, and follows children and threads by itself.

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxLookups bounds the memory that a trace takes. Later paths are not recorded.
const maxLookups = 100_000

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id           uint64
	pid, _       uint32
	number, arch uint32
	_            uint64
	args         [6]uint64
}

type response struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

// A trace collects the lookups of this thread's children.
type trace struct {
	mutex sync.Mutex
	list  []Lookup
	seen  map[Lookup]bool
}

func (t *trace) start() error {
	if !slices.Contains(tracedMachines, runtime.GOARCH) {
		return fmt.Errorf("the system calls of %s are not known", runtime.GOARCH)
	}
	if !kernelAtLeast(5, 5) {
		return errors.New("that needs Linux 5.5")
	}
	filter := notifyFilter()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	t.seen = map[Lookup]bool{}
	go t.listen(listener)
	return nil
}

func kernelAtLeast(major, minor int) bool {
	var system unix.Utsname
	if unix.Uname(&system) != nil {
		return false
	}
	release := make([]int, 2)
	_, err := fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &release[0], &release[1])
	return err == nil && slices.Compare(release, []int{major, minor}) >= 0
}

func (t *trace) listen(listener uintptr) {
	for {
		var call notification
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call)))
		if errno == unix.EINTR || errno == unix.ENOENT {
			continue
		}
		if errno != 0 {
			return
		}
		t.observe(&call)
		answer := response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		// This fails only if the caller has been interrupted or killed.
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	}
}

func (t *trace) observe(n *notification) {
	calls := pathCalls[n.arch]
	call := calls[slices.IndexFunc(calls, func(c pathCall) bool { return c.number == n.number })]
	args, dir := n.args[:], "cwd"
	if call.relative {
		if descriptor := int32(args[0]); descriptor != unix.AT_FDCWD {
			dir = fmt.Sprint("fd/", descriptor)
		}
		args = args[1:]
	}
	name := readString(int(n.pid), uintptr(args[0]))
	if name == "" || call.opens && args[1]&unix.O_CREAT != 0 {
		return
	}
	if !path.IsAbs(name) {
		start, err := os.Readlink(fmt.Sprintf("/proc/%d/%s", n.pid, dir))
		if err != nil {
			return
		}
		name = start + "/" + name
	}
	t.record(name)
	// The kernel opens a script's interpreter without a system call.
	if call.executes {
		if interpreter := scriptInterpreter(name); path.IsAbs(interpreter) {
			t.record(interpreter)
		}
	}
}

func (t *trace) record(name string) {
	_, err := os.Stat(name)
	lookup := Lookup{Path: name, Found: !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR)}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.seen[lookup] && len(t.list) < maxLookups {
		t.seen[lookup] = true
		t.list = append(t.list, lookup)
	}
}

func (t *trace) lookups() []Lookup {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clone(t.list)
}

// readString returns a path from another process's memory, or "".
func readString(pid int, address uintptr) string {
	buffer := make([]byte, unix.PathMax)
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	// The string may end just before a page that is not mapped.
	inPage := len(buffer) - int(address%unix.PathMax)
	remote := []unix.RemoteIovec{{Base: address, Len: inPage}, {Base: address + uintptr(inPage), Len: len(buffer) - inPage}}
	n, err := unix.ProcessVMReadv(pid, []unix.Iovec{local}, remote, 0)
	if err != nil {
		return ""
	}
	return unix.ByteSliceToString(buffer[:n])
}

// scriptInterpreter returns the program on a script's #! line, or "".
func scriptInterpreter(name string) string {
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	const longestLine = 256 // that the kernel reads
	head := make([]byte, longestLine)
	n, _ := file.ReadAt(head, 0)
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	command, isScript := strings.CutPrefix(string(line), "#!")
	if words := strings.Fields(command); isScript && len(words) > 0 {
		return words[0]
	}
	return ""
}
