package ldso

import (
	"slices"
	"strings"
)

// largeFileFunctions lists the functions of which musl exported a second name,
// with the suffix 64, until 1.2.3.
var largeFileFunctions = strings.Fields(`
	__fxstat __fxstatat __lxstat __xstat aio_cancel aio_error aio_fsync aio_read aio_return aio_suspend aio_write
	alphasort creat fallocate fgetpos fopen freopen fseeko fsetpos fstat fstatat fstatfs fstatvfs ftello ftruncate ftw
	getdents getrlimit glob globfree lio_listio lockf lseek lstat mkostemp mkostemps mkstemp mkstemps mmap nftw open
	openat posix_fadvise posix_fallocate pread preadv prlimit pwrite pwritev readdir scandir sendfile setrlimit stat
	statfs statvfs tmpfile truncate versionsort`)

// hasPlainForm reports whether the loader binds a name such as fopen64, which
// nothing defines, to its own fopen. musl does so from 1.2.4 on.
func (p *Process) hasPlainForm(name string) bool {
	if p.Libc != Musl || !p.AtLeast("1.2.4") {
		return false
	}
	plain, ok := strings.CutSuffix(name, "64")
	return ok && slices.Contains(largeFileFunctions, plain) || name == "readdir64_r"
}
