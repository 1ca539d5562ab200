// The stub has no writable data and no relocations: it is one read-only segment
// that works at any address. So no table here may hold a pointer.

#include "linux.h"

#pragma GCC visibility push(hidden)

// Config follows the code. config.go writes it, and describes each field.
typedef struct {
	u32 version, size;
	u64 address, entry;
	Phdr displaced;
	u32 displaced_index, depth, release, borrowed_tags[2];
	char strings[];
} Config;

// The strings begin with these, in this order. Records follow, each a letter
// and its strings, up to an empty string.
enum { INTERPRETER, GLIBC_DIR, GLIBC_LOADER, DEFAULT_DIRS, FIRST_RECORD };
enum { LIBRARY = 'L', VARIABLE = 'V' };
enum { LIBRARY_SONAME = 1, LIBRARY_DIR, LIBRARY_VERSIONS, LIBRARY_STRINGS };
enum { VARIABLE_NAME = 1, VARIABLE_SOURCE, VARIABLE_VALUE, VARIABLE_STRINGS };

// A variable's record letter is followed by one of each of these.
enum { IF_UNSET = 'u', OVERRIDE = 'o', PREPEND = 'p', APPEND = 'e' };
enum { ALWAYS = 'a', WITH_OWN_GLIBC = 'g', WITH_OWN_LOCALE = 'l' };

// Arena is the memory that outlives the stub. It is filled from the start.
typedef struct {
	char *next, *end;
} Arena;

// File is a whole file, mapped for reading. If it is not, error says why.
typedef struct {
	const u8 *bytes;
	u64 size;
	long fd, error;
} File;

// Start is what the stub knows of this start of the program.
typedef struct {
	char **argv, **envp;
	Tagged *auxv;
	u64 page_size;
	Arena arena;

	const char *origin; // the program's directory, without links
	const char *root;   // the bundle's root; "" stands for "/"
	bool has_proc;
	bool host_is_glibc, uses_own_glibc;
} Start;

// The environment ends in this many entries that are for the loader alone.
enum { HIDDEN = 2 };

// stub.ld
extern const Config config;

// entry.S
extern const char stub_start[], stub_entry[];
_Noreturn void jump(u64 *stack, u64 address, u64 cleanup);

// hook.c
void install_hook(Start *s);

// text.c
u64 count_of(char **list);
u64 length(const char *text);
const char *after(const char *text, const char *prefix);
bool equal(const char *a, const char *b);
const char *skip_strings(const char *text, u64 count);
const char *next_record(const char *record);
void *allocate(Start *s, u64 size);
void put_bytes(Start *s, const char *bytes, u64 size);
void put(Start *s, const char *text);
char *finish(Start *s, char *text);
_Noreturn void fail(const Start *s, const char *cause, const char *path, long error);
void *memset(void *to, int byte, u64 size);
void *memcpy(void *to, const void *from, u64 size);

// file.c
File open_file(const char *path);
File open_library(const char *path);
void close_file(File *file);
const void *bytes_at(const File *file, u64 offset, u64 size);
bool has_string_at(const File *file, u64 offset, const char *text, u64 size);
const Phdr *segments_of(const File *file, u64 *count);
bool defines_version(const File *file, const char *name, u64 size);
u64 map_loader(const Start *s, const File *file, const char *path);

// self.c
void find_self(Start *s);

// choose.c
const char *choose_loader(Start *s, File *loader);
char *choose_library_path(Start *s, const char *users);

// environment.c
const char *lookup(char **env, const char *prefix, const char *name);
char **make_variables(Start *s);
bool is_replaced(const char *entry, char **variables);

// load_bias is what the kernel added to the program's addresses.
static inline u64 load_bias(void) { return (u64)stub_start - config.address; }

static inline const char *config_string(u64 index) { return skip_strings(config.strings, index); }

static inline Tagged *find_tag(Tagged *table, u64 tag) {
	for (; table->tag; table++)
		if (table->tag == tag) return table;
	return NULL;
}

static inline u64 aux_value(const Start *s, u64 tag) {
	Tagged *entry = find_tag(s->auxv, tag);
	return entry ? entry->value : 0;
}

static inline u64 round_up(u64 n, u64 align) { return (n + align - 1) & -align; }
