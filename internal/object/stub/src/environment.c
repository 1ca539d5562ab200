// The variables that the program is to see.
//
// Children inherit them, so a program of another bundle would take ours for the
// user's. Each is therefore set together with a marker, BUNDLE_SET_NAME, of the
// same value. A variable that equals its marker counts as unset.
//
// A variable whose name differs from its source is private: only the bundle's
// own files read it. It is always set, and the user's value is that of the source.

#include "stub.h"

#define MARKER "BUNDLE_SET_"

// lookup is getenv for the name that prefix and name make together.
const char *lookup(char **env, const char *prefix, const char *name) {
	for (; *env; env++) {
		const char *rest = after(*env, prefix);
		if (rest && (rest = after(rest, name)) && *rest == '=') return rest + 1;
	}
	return NULL;
}

static const char *users_value(const Start *s, const char *name) {
	const char *value = lookup(s->envp, "", name), *marker = lookup(s->envp, MARKER, name);
	return value && marker && equal(value, marker) ? NULL : value;
}

// wants_locale_archive reports whether the user asks for a locale that may be
// in the host's archive. glibc does not look there if it is given a directory.
static bool wants_locale_archive(const Start *s) {
	for (char **env = s->envp; *env; env++) {
		const char *value = after(*env, "LANG=") || after(*env, "LC_") ? *env : "";
		while (*value && *value++ != '=') continue;
		if (*value && !equal(value, "C") && !equal(value, "POSIX") && !after(value, "C."))
			return syscall3(SYS_faccessat, AT_FDCWD, (long)"/usr/lib/locale/locale-archive", 0) == 0;
	}
	return false;
}

static const char *expand(Start *s, const char *value) {
	char *expanded = s->arena.next;
	while (*value) {
		const char *rest = after(value, "{root}");
		if (rest) put(s, *s->root || *rest == '/' ? s->root : "/");
		else put_bytes(s, value, 1);
		value = rest ? rest : value + 1;
	}
	return finish(s, expanded);
}

// holds_items reports whether a list with colons has some items in a row.
static bool holds_items(const char *list, const char *items, bool in_front) {
	for (const char *at = list; *at && (at == list || !in_front); at++) {
		const char *rest = at == list || at[-1] == ':' ? after(at, items) : NULL;
		if (rest && (!*rest || *rest == ':')) return true;
	}
	return false;
}

// combine returns the value for a mode, which is users itself if that stands.
static const char *combine(Start *s, char mode, const char *ours, const char *users) {
	if (!users || mode == OVERRIDE) return ours;
	if (mode == IF_UNSET) return users;
	if (!*users) return ours;
	if (holds_items(users, ours, mode == PREPEND)) return users; // the program has started itself again
	char *joined = s->arena.next;
	put(s, mode == PREPEND ? ours : users);
	put(s, ":");
	put(s, mode == PREPEND ? users : ours);
	return finish(s, joined);
}

static char *make_entry(Start *s, const char *prefix, const char *name, const char *value) {
	char *entry = s->arena.next;
	put(s, prefix);
	put(s, name);
	put(s, "=");
	put(s, value);
	return finish(s, entry);
}

// make_variables returns the entries to add to the environment, ending in NULL.
char **make_variables(Start *s) {
	const char *first = config_string(FIRST_RECORD);
	u64 records = 0;
	for (const char *record = first; *record; record = next_record(record)) records++;
	char **entries = allocate(s, (2 * records + 1) * sizeof *entries), **next = entries;

	for (const char *record = first; *record; record = next_record(record)) {
		if (*record != VARIABLE) continue;
		char mode = record[1], condition = record[2];
		if (condition != ALWAYS && !s->uses_own_glibc) continue;
		const char *name = skip_strings(record, VARIABLE_NAME), *source = skip_strings(record, VARIABLE_SOURCE);
		const char *users = users_value(s, source), *value;
		if (condition == WITH_OWN_LOCALE && wants_locale_archive(s)) value = users ? users : "";
		else value = combine(s, mode, expand(s, skip_strings(record, VARIABLE_VALUE)), users);

		bool is_private = !equal(name, source);
		if (is_private || value != users) *next++ = make_entry(s, "", name, value);
		if (!is_private && value != users && (mode == IF_UNSET || mode == OVERRIDE)) *next++ = make_entry(s, MARKER, name, value);
	}
	return entries;
}

// is_replaced reports whether one of the variables has the name of an entry.
bool is_replaced(const char *entry, char **variables) {
	for (; *variables; variables++)
		for (u64 i = 0; entry[i] && entry[i] == (*variables)[i]; i++)
			if (entry[i] == '=') return true;
	return false;
}
