// Reading the host's files, and mapping a loader. Nothing in a file is trusted:
// every read goes through bytes_at.

#include "stub.h"

File open_file(const char *path) {
	// O_NONBLOCK, so that a FIFO in a library's place does not stop the start.
	File file = {.fd = syscall3(SYS_openat, AT_FDCWD, (long)path, O_CLOEXEC | O_NONBLOCK)};
	if (file.fd < 0) {
		file.error = file.fd;
		return file;
	}
	long size = syscall3(SYS_lseek, file.fd, 0, SEEK_END);
	long address = size <= 0 ? -ENOEXEC : syscall(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file.fd, 0);
	if (address < 0) {
		syscall3(SYS_close, file.fd, 0, 0);
		file.error = address;
		return file;
	}
	file.bytes = (const u8 *)address;
	file.size = size;
	return file;
}

void close_file(File *file) {
	if (file->error) return;
	syscall3(SYS_munmap, (long)file->bytes, file->size, 0);
	syscall3(SYS_close, file->fd, 0, 0);
	*file = (File){.error = -ENOEXEC};
}

// bytes_at returns NULL unless the whole range lies in the file.
const void *bytes_at(const File *file, u64 offset, u64 size) {
	return file->bytes && offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

// has_string_at reports whether size bytes of text, and a NUL, lie at an offset.
bool has_string_at(const File *file, u64 offset, const char *text, u64 size) {
	const char *found = bytes_at(file, offset, size + 1);
	if (!found || found[size]) return false;
	while (size--)
		if (found[size] != text[size]) return false;
	return true;
}

// segments_of returns the program headers of a library for this machine, or NULL.
const Phdr *segments_of(const File *file, u64 *count) {
	const Ehdr *header = bytes_at(file, 0, sizeof *header);
	*count = 0;
	if (!header || !after((const char *)header->ident, "\177ELF") || header->ident[4] != ELFCLASS64 ||
	    header->machine != MACHINE || header->type != ET_DYN || header->phentsize != sizeof(Phdr))
		return NULL;
	const Phdr *segments = bytes_at(file, header->phoff, header->phnum * sizeof(Phdr));
	for (u64 i = 0; segments && i < header->phnum; i++)
		if (segments[i].type == PT_LOAD && segments[i].filesz && !bytes_at(file, segments[i].offset, segments[i].filesz)) return NULL;
	if (segments) *count = header->phnum;
	return segments;
}

// open_library is open_file for a whole shared library of this machine.
File open_library(const char *path) {
	File file = open_file(path);
	u64 count;
	if (!segments_of(&file, &count)) close_file(&file);
	return file;
}

// table_offset returns where the table lies that a dynamic tag names, or 0.
static u64 table_offset(const File *file, u64 tag) {
	u64 count, address = 0;
	const Phdr *segments = segments_of(file, &count);
	for (u64 i = 0; i < count; i++) {
		if (segments[i].type != PT_DYNAMIC) continue;
		const Tagged *entry;
		for (u64 at = segments[i].offset; (entry = bytes_at(file, at, sizeof *entry)) && entry->tag; at += sizeof *entry)
			if (entry->tag == tag) address = entry->value;
	}
	for (u64 i = 0; address && i < count; i++)
		if (segments[i].type == PT_LOAD && address - segments[i].vaddr < segments[i].filesz)
			return segments[i].offset + address - segments[i].vaddr;
	return 0;
}

// defines_version reports whether a library defines the symbol version whose
// name has size bytes. Any version will do for a size of 0.
bool defines_version(const File *file, const char *name, u64 size) {
	u64 strings = table_offset(file, DT_STRTAB), at = table_offset(file, DT_VERDEF);
	const Verdef *definition;
	while (at && (definition = bytes_at(file, at, sizeof *definition))) {
		const u32 *name_offset = bytes_at(file, at + definition->aux, sizeof *name_offset);
		if (size == 0 || (name_offset && has_string_at(file, strings + *name_offset, name, size))) return true;
		at = definition->next ? at + definition->next : 0;
	}
	return false;
}

static long protection(const Phdr *segment) {
	return (segment->flags & PF_R ? PROT_READ : 0) | (segment->flags & PF_W ? PROT_WRITE : 0) | (segment->flags & PF_X ? PROT_EXEC : 0);
}

// map_segment maps a segment over memory that is reserved for it.
static long map_segment(const Start *s, const File *file, const Phdr *segment, u64 base) {
	u64 start = base + segment->vaddr, skew = start % s->page_size;
	u64 file_end = start + segment->filesz, zeros = round_up(file_end, s->page_size), end = start + segment->memsz;
	long result = 0;
	if (segment->filesz)
		result = syscall(SYS_mmap, start - skew, segment->filesz + skew, protection(segment), MAP_PRIVATE | MAP_FIXED, file->fd, segment->offset - skew);
	else
		zeros = start - skew;
	if (result < 0 || end == file_end) return result;
	if (segment->filesz) memset((void *)file_end, 0, zeros - file_end);
	if (end <= zeros) return 0;
	return syscall(SYS_mmap, zeros, end - zeros, protection(segment), MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0);
}

// map_loader maps a loader as the kernel would have, and returns its base.
u64 map_loader(const Start *s, const File *file, const char *path) {
	if (file->error) fail(s, "cannot open the loader ", path, file->error);
	const u64 sane = 1 << 30;
	u64 count, span = 0;
	const Phdr *segments = segments_of(file, &count);
	for (const Phdr *p = segments; p < segments + count; p++) {
		if (p->type != PT_LOAD) continue;
		if ((p->vaddr - p->offset) % s->page_size) fail(s, "this kernel's pages are too large for the loader ", path, 0);
		if (p->vaddr > sane || p->memsz > sane || p->filesz > p->memsz || (p->filesz < p->memsz && !(p->flags & PF_W)))
			fail(s, "cannot map the loader ", path, -ENOEXEC);
		if (p->vaddr + p->memsz > span) span = p->vaddr + p->memsz;
	}
	if (((const Ehdr *)file->bytes)->entry >= span) fail(s, "cannot map the loader ", path, -ENOEXEC);

	long base = syscall(SYS_mmap, 0, span, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), result = base;
	for (const Phdr *p = segments; result >= 0 && p < segments + count; p++)
		if (p->type == PT_LOAD) result = map_segment(s, file, p, base);
	if (result < 0) fail(s, "cannot map the loader ", path, result);
	return base;
}
