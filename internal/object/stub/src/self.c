// Finding the program's directory, and from that the root of its bundle.

#include "stub.h"

// parent returns the length of a path of size bytes without its last part.
static u64 parent(const char *path, u64 size) {
	while (size > 0 && path[--size] != '/') continue;
	return size;
}

static long read_link(const char *path, char *target) {
	long size = syscall(SYS_readlinkat, AT_FDCWD, (long)path, (long)target, PATH_MAX, 0, 0);
	return size == PATH_MAX ? -ENAMETOOLONG : size;
}

// resolve is realpath. It returns the length of the result, or an error.
static long resolve(const char *name, char *real) {
	// The parts that are still to be walked lie at the end of pending, so that a
	// link's target can be put before them.
	char pending[3 * PATH_MAX], *rest = pending + sizeof pending - 1;
	long size = length(name), links = 0;
	if (size >= PATH_MAX) return -ENAMETOOLONG;
	*rest = 0;
	rest = memcpy(rest - size, name, size);

	size = *rest == '/' ? 0 : syscall3(SYS_getcwd, (long)real, PATH_MAX, 0);
	if (size < 0) return size;
	if (size > 0 && *real != '/') return -ENOENT; // the working directory is outside the root
	size = size > 2 ? size - 1 : 0;               // no NUL is counted, and "/" is empty

	while (*rest) {
		if (*rest == '/') {
			rest++;
			continue;
		}
		long start = size;
		real[size++] = '/';
		while (*rest && *rest != '/' && size < PATH_MAX) real[size++] = *rest++;
		if (size >= PATH_MAX || rest - pending < PATH_MAX) return -ENAMETOOLONG;
		real[size] = 0;
		if (equal(real + start, "/.")) {
			size = start;
		} else if (equal(real + start, "/..")) {
			size = parent(real, start);
		} else {
			char target[PATH_MAX];
			long target_size = read_link(real, target);
			if (target_size == -EINVAL) continue; // it is no link
			if (target_size < 0) return target_size;
			if (++links > MAXSYMLINKS) return -ELOOP;
			rest = memcpy(rest - target_size, target, target_size);
			size = *rest == '/' ? 0 : start;
		}
	}
	return size;
}

// started_name returns the path by which the kernel found the program. For the
// interpreter of a script AT_EXECFN names the script, and argv[0] the program.
static const char *started_name(const Start *s) {
	const char *name = (const char *)aux_value(s, AT_EXECFN);
	if (!name) fail(s, "cannot find its own file, as there is neither /proc nor AT_EXECFN", "", 0);
	File file = open_file(name);
	const char *first = bytes_at(&file, 0, 2);
	if (first && after(first, "#!") && s->argv[0]) name = s->argv[0];
	close_file(&file);
	return name;
}

static const char *keep(Start *s, const char *path, u64 size) {
	char *copy = s->arena.next;
	put_bytes(s, path, size);
	return finish(s, copy);
}

void find_self(Start *s) {
	char path[PATH_MAX];
	long size = read_link("/proc/self/exe", path);
	s->has_proc = size > 0 && *path == '/';
	if (!s->has_proc) {
		const char *name = started_name(s);
		size = resolve(name, path);
		if (size < 0) fail(s, "without /proc, cannot find its own file ", name, size);
	}
	size = parent(path, size);
	s->origin = size ? keep(s, path, size) : "/";
	for (u32 i = 0; i < config.depth; i++) size = parent(path, size);
	s->root = keep(s, path, size);
}
