// Choosing between the host's glibc and libraries and the bundle's. choose.go
// makes the same choices for verify, and has to be changed with this file.

#include "stub.h"

#define BANNER " release version 2."

// release_at returns the number that follows BANNER, if that starts at text.
static u32 release_at(const char *text) {
	u32 release = 0;
	const char *digit = after(text, BANNER);
	for (int i = 0; digit && i < 3 && digit[i] >= '0' && digit[i] <= '9'; i++) release = 10 * release + digit[i] - '0';
	return release;
}

// glibc_release reads the text that a loader prints for --version, which those
// before 2.33 lack. This runs at every start, so it goes backwards, as the text
// follows the code, and looks closer only at words that hold the "v" of "version".
static u32 glibc_release(const File *loader) {
	const u64 ones = 0x0101010101010101, before_v = sizeof " release " - 1, margin = sizeof BANNER + 8;
	u64 count;
	const Phdr *segments = segments_of(loader, &count);
	while (count--) {
		const Phdr *p = &segments[count];
		if (p->type != PT_LOAD || p->flags & PF_W) continue;
		for (u64 at = p->offset + p->filesz; p->filesz && at >= p->offset + before_v + 8;) {
			at -= 8;
			if (at + margin > loader->size) continue;
			u64 word = *(const u64 *)(loader->bytes + at) ^ ones * 'v';
			if (!((word - ones) & ~word & ones << 7)) continue;
			for (u64 i = 0; i < 8; i++) {
				u32 release = release_at((const char *)loader->bytes + at + i - before_v);
				if (release) return release;
			}
		}
	}
	return 0;
}

// choose_loader opens the loader to use, and returns its path.
const char *choose_loader(Start *s, File *loader) {
	const char *hosts = config_string(INTERPRETER);
	*loader = open_library(hosts);
	if (!config.release) return hosts;

	// What musl systems and NixOS put at this path has no symbol versions.
	s->host_is_glibc = defines_version(loader, "", 0);
	if (s->host_is_glibc && glibc_release(loader) >= config.release) return hosts;
	close_file(loader);

	s->uses_own_glibc = true;
	char *own = s->arena.next;
	put(s, s->root);
	put(s, "/");
	put(s, config_string(GLIBC_DIR));
	put(s, "/");
	put(s, config_string(GLIBC_LOADER));
	*loader = open_library(finish(s, own));
	return own;
}

// Cache is the table of ld.so.cache. Before glibc 2.32 the file holds a table
// in an older format first, which lists the same libraries.
typedef struct {
	File file;
	u64 entries, count, entry_size, strings;
} Cache;

typedef struct {
	u32 flags, name, path, unused;
	u64 hwcap;
} CacheEntry;

static Cache open_cache(void) {
	enum { OLD_HEADER = 16, OLD_COUNT = 12, OLD_ENTRY = 12, NEW_HEADER = 48, NEW_COUNT = 20 };
	Cache cache = {open_file("/etc/ld.so.cache")};
	u64 start = 0;
	const char *header = bytes_at(&cache.file, 0, OLD_HEADER);
	if (header && after(header, "ld.so-1.7.0")) {
		cache.count = *(const u32 *)(header + OLD_COUNT);
		cache.entries = OLD_HEADER;
		cache.entry_size = OLD_ENTRY;
		cache.strings = OLD_HEADER + cache.count * OLD_ENTRY;
		start = round_up(cache.strings, 8);
	}
	header = bytes_at(&cache.file, start, NEW_HEADER);
	if (header && after(header, "glibc-ld.so.cache1.1")) {
		cache.count = *(const u32 *)(header + NEW_COUNT);
		cache.entries = start + NEW_HEADER;
		cache.entry_size = sizeof(CacheEntry);
		cache.strings = start;
	}
	if (!bytes_at(&cache.file, cache.entries, cache.count * cache.entry_size)) cache.count = 0;
	return cache;
}

// cached_path returns the cache's file for a soname on any processor, or NULL.
static const char *cached_path(const Cache *cache, const char *soname) {
	u64 size = length(soname);
	for (u64 i = 0; i < cache->count; i++) {
		const CacheEntry *entry = (const void *)(cache->file.bytes + cache->entries + i * cache->entry_size);
		if (entry->flags != CACHE_FLAGS || (cache->entry_size == sizeof *entry && entry->hwcap)) continue;
		if (!has_string_at(&cache->file, cache->strings + entry->name, soname, size)) continue;
		for (u64 end = cache->strings + entry->path; end < cache->file.size; end++)
			if (!cache->file.bytes[end]) return (const char *)cache->file.bytes + cache->strings + entry->path;
	}
	return NULL;
}

// item_size returns the length of the first item of a list with colons.
static u64 item_size(const char *list) {
	u64 size = 0;
	while (list[size] && list[size] != ':') size++;
	return size;
}

static const char *next_item(const char *list) {
	list += item_size(list);
	return *list ? list + 1 : list;
}

static File open_host_library(const Cache *cache, const char *soname) {
	const char *cached = cached_path(cache, soname);
	File file = cached ? open_library(cached) : (File){.error = -ENOENT};
	for (const char *dirs = config_string(DEFAULT_DIRS); file.error && *dirs; dirs = next_item(dirs)) {
		char path[PATH_MAX];
		u64 dir_size = item_size(dirs), name_size = length(soname) + 1;
		if (dir_size + 1 + name_size > sizeof path) continue;
		memcpy(path, dirs, dir_size);
		path[dir_size] = '/';
		memcpy(path + dir_size + 1, soname, name_size);
		file = open_library(path);
	}
	return file;
}

// host_serves reports whether the host has a library with all the versions that
// its record lists.
static bool host_serves(const Start *s, const Cache *cache, const char *record) {
	if (!s->host_is_glibc) return false;
	File file = open_host_library(cache, skip_strings(record, LIBRARY_SONAME));
	bool serves = !file.error;
	for (const char *versions = skip_strings(record, LIBRARY_VERSIONS); serves && *versions; versions = next_item(versions))
		serves = defines_version(&file, versions, item_size(versions));
	close_file(&file);
	return serves;
}

// put_dir adds a directory of the bundle to the search path that starts at list.
// It is written with $ORIGIN, as the root's real name may hold a colon.
static void put_dir(Start *s, const char *list, const char *dir) {
	put(s, s->arena.next == list ? "$ORIGIN/" : ":$ORIGIN/");
	for (u32 i = 0; i < config.depth; i++) put(s, "../");
	put(s, dir);
}

// choose_library_path returns the LD_LIBRARY_PATH for the loader alone. The
// parts of the bundle's glibc come before the user's directories, as no other
// glibc's will work, and the libraries that the host lacks come after them.
char *choose_library_path(Start *s, const char *users) {
	char *entry = s->arena.next;
	put(s, "LD_LIBRARY_PATH=");
	const char *list = s->arena.next;
	if (s->uses_own_glibc) put_dir(s, list, config_string(GLIBC_DIR));
	if (users && *users) {
		if (s->uses_own_glibc) put(s, ":");
		put(s, users);
	}
	const char *record = config_string(FIRST_RECORD);
	if (*record == LIBRARY) {
		Cache cache = open_cache();
		for (; *record == LIBRARY; record = next_record(record))
			if (!host_serves(s, &cache, record)) put_dir(s, list, skip_strings(record, LIBRARY_DIR));
		close_file(&cache.file);
	}
	return finish(s, entry);
}
