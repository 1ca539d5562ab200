// Strings, the arena that they are built in, and the way out on failure.

#include "stub.h"

u64 count_of(char **list) {
	u64 count = 0;
	while (list[count]) count++;
	return count;
}

u64 length(const char *text) {
	u64 size = 0;
	while (text[size]) size++;
	return size;
}

// after returns what follows a prefix, or NULL if text does not start with it.
const char *after(const char *text, const char *prefix) {
	while (*prefix)
		if (*text++ != *prefix++) return NULL;
	return text;
}

bool equal(const char *a, const char *b) {
	const char *rest = after(a, b);
	return rest && !*rest;
}

const char *skip_strings(const char *text, u64 count) {
	while (count--) text += length(text) + 1;
	return text;
}

const char *next_record(const char *record) {
	return skip_strings(record, *record == LIBRARY ? LIBRARY_STRINGS : VARIABLE_STRINGS);
}

static char *take(Start *s, u64 size) {
	if (size > (u64)(s->arena.end - s->arena.next)) fail(s, "its variables and search path take more than 1 MiB", "", 0);
	s->arena.next += size;
	return s->arena.next - size;
}

// allocate returns zeroed memory that is aligned for any table.
void *allocate(Start *s, u64 size) {
	take(s, -(u64)s->arena.next % 8);
	return take(s, size);
}

// A string is built by noting arena.next, putting its parts, and finishing it.
void put_bytes(Start *s, const char *bytes, u64 size) { memcpy(take(s, size), bytes, size); }

void put(Start *s, const char *text) { put_bytes(s, text, length(text)); }

char *finish(Start *s, char *text) {
	take(s, 1);
	return text;
}

static const char *explain(long error) {
	if (error == 0) return "";
	if (error == -ENOENT) return ": no such file";
	if (error == -EACCES) return ": permission denied";
	if (error == -EPERM) return ": not permitted, as on a file system that is mounted noexec";
	if (error == -ENOEXEC) return ": it is damaged, or not for this machine";
	if (error == -ENOMEM) return ": out of memory";
	if (error == -ENAMETOOLONG) return ": the path is too long";
	if (error == -ELOOP) return ": too many links";
	return ": a system call failed";
}

// fail prints one line, and exits as a loader does that cannot start a program.
void fail(const Start *s, const char *cause, const char *path, long error) {
	struct {
		const char *text;
		u64 size;
	} parts[6];
	parts[0].text = s->argv[0] ? s->argv[0] : "";
	parts[1].text = ": cannot start: ";
	parts[2].text = cause;
	parts[3].text = path;
	parts[4].text = explain(error);
	parts[5].text = "\n";
	for (int i = 0; i < 6; i++) parts[i].size = length(parts[i].text);
	syscall3(SYS_writev, 2, (long)parts, 6);
	for (;;) syscall3(SYS_exit_group, 127, 0, 0);
}

// The compiler calls these two by itself, for structures.

void *memset(void *to, int byte, u64 size) {
	for (u64 i = 0; i < size; i++) ((u8 *)to)[i] = byte;
	return to;
}

void *memcpy(void *to, const void *from, u64 size) {
	for (u64 i = 0; i < size; i++) ((u8 *)to)[i] = ((const u8 *)from)[i];
	return to;
}
