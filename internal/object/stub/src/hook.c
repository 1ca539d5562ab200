// The hook undoes what was done for the loader's sake. It has to run after the
// loader has read its variables, and before any constructor can see them or
// start a child. DT_PREINIT_ARRAY is the one place for that.
//
// Few programs have such an array, and many have no room in their dynamic table
// to name one. So the stub borrows two entries that glibc never reads, or the
// program's own two, and the hook gives them back. The file's table is unchanged.

#include "stub.h"

typedef void Initializer(int argc, char **argv, char **envp);

typedef struct {
	Initializer *function; // this field is the array that the loader sees
	Tagged *borrowed[2], original[2];
	u64 phdr, phnum, page_size; // as the kernel gave them
} Hook;

// find_segment returns the last program header of a type, as the loader does.
static const Phdr *find_segment(Tagged *auxv, u32 type) {
	const Phdr *segments = (const Phdr *)find_tag(auxv, AT_PHDR)->value;
	for (u64 i = find_tag(auxv, AT_PHNUM)->value; i--;)
		if (segments[i].type == type) return &segments[i];
	return NULL;
}

static Tagged *dynamic_entry(Tagged *auxv, u64 tag) {
	const Phdr *dynamic = find_segment(auxv, PT_DYNAMIC);
	return dynamic ? find_tag((Tagged *)(load_bias() + dynamic->vaddr), tag) : NULL;
}

// give_back restores the entries, which the loader has made read-only by now.
static void give_back(const Hook *hook, const Phdr *relro) {
	u64 start = relro ? (load_bias() + relro->vaddr) & -hook->page_size : 0;
	u64 end = relro ? (load_bias() + relro->vaddr + relro->memsz) & -hook->page_size : 0;
	if (start < end && syscall3(SYS_mprotect, start, end - start, PROT_READ | PROT_WRITE) < 0) return;
	for (int i = 0; i < 2; i++) *hook->borrowed[i] = hook->original[i];
	if (start < end) syscall3(SYS_mprotect, start, end - start, PROT_READ);
}

static void run_hook(int argc, char **argv, char **envp) {
	char **hidden = envp + count_of(envp) - HIDDEN, **end = hidden + HIDDEN;
	while (!*end) end++; // a library with -z initfirst may have called unsetenv
	Tagged *auxv = (Tagged *)end;
	const Hook *hook = (const Hook *)(load_bias() + dynamic_entry(auxv, DT_PREINIT_ARRAY)->value);

	// Go finds the auxiliary vector by walking past the environment's end, so the
	// two freed words become an entry of it.
	hidden[0] = NULL;
	*(Tagged *)(hidden + 1) = (Tagged){AT_IGNORE, 0};
	find_tag(auxv, AT_PHDR)->value = hook->phdr;
	find_tag(auxv, AT_PHNUM)->value = hook->phnum;
	give_back(hook, find_segment(auxv, PT_GNU_RELRO));

	if (hook->original[0].tag != DT_PREINIT_ARRAY) return;
	Initializer **programs = (Initializer **)(load_bias() + hook->original[0].value);
	for (u64 i = 0; i < hook->original[1].value / sizeof *programs; i++) programs[i](argc, argv, envp);
}

void install_hook(Start *s) {
	Hook *hook = allocate(s, sizeof *hook);
	hook->function = run_hook;
	hook->phdr = aux_value(s, AT_PHDR);
	hook->phnum = aux_value(s, AT_PHNUM);
	hook->page_size = s->page_size;
	for (int i = 0; i < 2; i++) {
		hook->borrowed[i] = dynamic_entry(s->auxv, config.borrowed_tags[i]);
		if (!hook->borrowed[i]) fail(s, "its dynamic table has been changed; pack it again", "", 0);
		hook->original[i] = *hook->borrowed[i];
	}
	*hook->borrowed[0] = (Tagged){DT_PREINIT_ARRAY, (u64)hook - load_bias()};
	*hook->borrowed[1] = (Tagged){DT_PREINIT_ARRAYSZ, sizeof hook->function};
}
