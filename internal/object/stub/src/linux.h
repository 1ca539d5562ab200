// What the stub uses of Linux and of ELF. No system header is included, so that
// the same compiler gives the same bytes on any machine.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef _Bool bool;
enum { false, true };
#define NULL ((void *)0)

#if defined(__x86_64__)

enum { SYS_close = 3, SYS_lseek = 8, SYS_mmap = 9, SYS_mprotect = 10, SYS_munmap = 11, SYS_writev = 20, SYS_getcwd = 79 };
enum { SYS_exit_group = 231, SYS_openat = 257, SYS_readlinkat = 267, SYS_faccessat = 269 };
enum { MACHINE = 62, CACHE_FLAGS = 0x303 };

static inline long syscall(long number, long a, long b, long c, long d, long e, long f) {
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
	return number;
}

#elif defined(__aarch64__)

enum { SYS_getcwd = 17, SYS_faccessat = 48, SYS_openat = 56, SYS_close = 57, SYS_lseek = 62, SYS_writev = 66 };
enum { SYS_readlinkat = 78, SYS_exit_group = 94, SYS_munmap = 215, SYS_mmap = 222, SYS_mprotect = 226 };
enum { MACHINE = 183, CACHE_FLAGS = 0xa03 };

static inline long syscall(long number, long a, long b, long c, long d, long e, long f) {
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
	return x0;
}

#endif

// A system call returns an error as its negated number.
static inline long syscall3(long number, long a, long b, long c) { return syscall(number, a, b, c, 0, 0, 0); }

enum { EPERM = 1, ENOENT = 2, ENOEXEC = 8, ENOMEM = 12, EACCES = 13, EINVAL = 22, ENAMETOOLONG = 36, ELOOP = 40 };
enum { AT_FDCWD = -100, O_NONBLOCK = 04000, O_CLOEXEC = 02000000, SEEK_END = 2, PATH_MAX = 4096, MAXSYMLINKS = 40 };
enum { PROT_READ = 1, PROT_WRITE = 2, PROT_EXEC = 4, MAP_PRIVATE = 2, MAP_FIXED = 0x10, MAP_ANONYMOUS = 0x20 };
enum { AT_NULL, AT_IGNORE, AT_PHDR = 3, AT_PHNUM = 5, AT_PAGESZ, AT_BASE, AT_ENTRY = 9, AT_SECURE = 23, AT_EXECFN = 31 };
enum { ELFCLASS64 = 2, ET_DYN = 3, PT_LOAD = 1, PT_DYNAMIC, PT_INTERP, PT_PHDR = 6, PT_GNU_RELRO = 0x6474e552 };
enum { PF_X = 1, PF_W = 2, PF_R = 4 };
enum { DT_NULL, DT_STRTAB = 5, DT_PREINIT_ARRAY = 32, DT_PREINIT_ARRAYSZ, DT_VERDEF = 0x6ffffffc };

typedef struct {
	u8 ident[16];
	u16 type, machine;
	u32 version;
	u64 entry, phoff, shoff;
	u32 flags;
	u16 ehsize, phentsize, phnum, shentsize, shnum, shstrndx;
} Ehdr;

typedef struct {
	u32 type, flags;
	u64 offset, vaddr, paddr, filesz, memsz, align;
} Phdr;

// An entry of the dynamic table, or of the auxiliary vector. Tag 0 ends both.
typedef struct {
	u64 tag, value;
} Tagged;

typedef struct {
	u16 version, flags, index, count;
	u32 hash, aux, next;
} Verdef;
