package sandbox

import (
	"golang.org/x/sys/unix"
)

// A pathCall is a system call that looks up a path.
type pathCall struct {
	number uint32
	// relative is set if a directory's descriptor comes before the path.
	relative bool
	// opens is set if flags follow the path, and executes if the file is run.
	opens, executes bool
}

// pathCalls lists the calls by the architecture that seccomp reports. The
// numbers are spelled out, as an amd64 supervisor traces 386 programs too.
var pathCalls = map[uint32][]pathCall{
	unix.AUDIT_ARCH_X86_64: append([]pathCall{
		{number: 2, opens: true},     // open
		{number: 4},                  // stat
		{number: 6},                  // lstat
		{number: 21},                 // access
		{number: 59, executes: true}, // execve
		{number: 80},                 // chdir
		{number: 89},                 // readlink
		{number: 257, relative: true, opens: true}, // openat
		{number: 262, relative: true},              // newfstatat
		{number: 267, relative: true},              // readlinkat
		{number: 269, relative: true},              // faccessat
		{number: 332, relative: true},              // statx
	}, commonCalls...),
	unix.AUDIT_ARCH_I386: append([]pathCall{
		{number: 5, opens: true},     // open
		{number: 11, executes: true}, // execve
		{number: 12},                 // chdir
		{number: 33},                 // access
		{number: 85},                 // readlink
		{number: 195},                // stat64
		{number: 196},                // lstat64
		{number: 295, relative: true, opens: true}, // openat
		{number: 300, relative: true},              // fstatat64
		{number: 305, relative: true},              // readlinkat
		{number: 307, relative: true},              // faccessat
		{number: 383, relative: true},              // statx
	}, commonCalls...),
	unix.AUDIT_ARCH_AARCH64:     genericCalls,
	unix.AUDIT_ARCH_RISCV64:     genericCalls,
	unix.AUDIT_ARCH_LOONGARCH64: genericCalls,
}

// commonCalls have the same number everywhere.
var commonCalls = []pathCall{
	{number: 437, relative: true}, // openat2
	{number: 439, relative: true}, // faccessat2
}

var genericCalls = append([]pathCall{
	{number: 48, relative: true},              // faccessat
	{number: 49},                              // chdir
	{number: 56, relative: true, opens: true}, // openat
	{number: 78, relative: true},              // readlinkat
	{number: 79, relative: true},              // newfstatat
	{number: 221, executes: true},             // execve
	{number: 291, relative: true},             // statx
}, commonCalls...)

// tracedMachines are the values of GOARCH that pathCalls covers.
var tracedMachines = []string{"amd64", "386", "arm64", "riscv64", "loong64"}

// notifyFilter is a seccomp program that reports those calls, and allows all others.
func notifyFilter() (filter []unix.SockFilter) {
	const numberOffset, archOffset = 0, 4
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skipUnless := func(value uint32, instructions int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(instructions)}
	}
	answer := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	for machine, calls := range pathCalls {
		filter = append(filter, load(archOffset), skipUnless(machine, 1+2*len(calls)), load(numberOffset))
		for _, call := range calls {
			filter = append(filter, skipUnless(call.number, 1), answer(unix.SECCOMP_RET_USER_NOTIF))
		}
	}
	return append(filter, answer(unix.SECCOMP_RET_ALLOW))
}
