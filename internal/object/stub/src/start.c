// The stub starts a program with a loader and an environment of its choice.
//
// PT_INTERP, which names a program's loader, is an absolute path, so it cannot
// lead into a tree that moves. A launcher that runs the loader as a command
// changes /proc/self/exe, and with it what debuggers and the program itself see.
// So the program gets this code in place of its PT_INTERP. The kernel takes it
// for a static program and enters the stub, which then does the kernel's job:
// it maps a loader, and enters that with a stack that describes the program.
//
// glibc's loader is told where to look by two variables, which come last in the
// environment: the loader obeys the last copy of a variable, and getenv returns
// the first. hook.c removes them before any constructor runs, so neither the
// program nor its children ever see them.

#include "stub.h"

enum { ARENA_SIZE = 1 << 20 };

// describe_program gives the loader a copy of the program headers that has a
// PT_INTERP, which is how it learns its own name. It works the load bias out
// from where PT_PHDR says that the headers are.
static void describe_program(Start *s, Tagged *auxv, const char *loader) {
	u64 count = aux_value(s, AT_PHNUM), size = (count + 1) * sizeof(Phdr);
	Phdr *copy = memcpy(allocate(s, size), (const void *)aux_value(s, AT_PHDR), count * sizeof(Phdr));
	u64 name = (u64)loader - load_bias(), name_size = length(loader) + 1;
	copy[count] = (Phdr){PT_INTERP, PF_R, 0, name, name, name_size, name_size, 1};
	for (Phdr *p = copy; p < copy + count; p++) {
		if (p->type != PT_PHDR) continue;
		p->vaddr = p->paddr = (u64)copy - load_bias();
		p->filesz = p->memsz = size;
	}
	find_tag(auxv, AT_PHDR)->value = (u64)copy;
	find_tag(auxv, AT_PHNUM)->value = count + 1;
}

// hide_variables fills the last entries of an environment, for the loader alone.
static void hide_variables(Start *s, char **envp, char **hidden) {
	hidden[0] = hidden[1] = choose_library_path(s, lookup(envp, "", "LD_LIBRARY_PATH"));
	if (!s->has_proc) {
		hidden[1] = s->arena.next;
		put(s, "LD_ORIGIN_PATH=");
		put(s, s->origin);
		finish(s, hidden[1]);
	}
	install_hook(s);
}

// fill_stack writes argc, argv, the environment and the auxiliary vector, and
// returns the last. The new variables go first: programs that write their title
// over the environment expect its last string to be the kernel's.
static Tagged *fill_stack(Start *s, u64 *stack, char **variables, u64 auxv_size) {
	u64 argc = count_of(s->argv);
	*stack = argc;
	char **envp = (char **)memcpy(stack + 1, s->argv, (argc + 1) * sizeof(char *)) + argc + 1, **next = envp;
	for (char **entry = variables; *entry; entry++) *next++ = *entry;
	for (char **entry = s->envp; *entry; entry++)
		if (!is_replaced(*entry, variables)) *next++ = *entry;
	if (config.borrowed_tags[0]) {
		*next = NULL;
		hide_variables(s, envp, next);
		next += HIDDEN;
	}
	*next++ = NULL;
	return memcpy(next, s->auxv, auxv_size);
}

static void open_arena(Start *s) {
	long address = syscall(SYS_mmap, 0, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (address < 0) fail(s, "cannot map memory", "", address);
	s->arena = (Arena){(char *)address, (char *)address + ARENA_SIZE};
}

static void trim_arena(const Start *s) {
	u64 unused = round_up((u64)s->arena.next, s->page_size);
	syscall3(SYS_munmap, unused, (u64)s->arena.end - unused, 0);
}

// start is entered with the kernel's stack, and with what a loader hands to a
// program for atexit.
_Noreturn void start(u64 *stack, u64 cleanup) {
	Start s = {.argv = (char **)stack + 1};
	s.envp = s.argv + *stack + 1;
	s.auxv = (Tagged *)(s.envp + count_of(s.envp) + 1);
	u64 entry = load_bias() + config.entry;

	// A loader has run already if it was started as a command, with the program
	// for an argument. glibc's then passes a function, and musl's leaves AT_ENTRY.
	if (cleanup || aux_value(&s, AT_ENTRY) != (u64)stub_entry) jump(stack, entry, cleanup);
	if (aux_value(&s, AT_SECURE))
		fail(&s, "it has raised privileges, and a link to it could choose its libraries; pack it without --portable and --env", "", 0);
	s.page_size = aux_value(&s, AT_PAGESZ);
	open_arena(&s);
	find_self(&s);

	bool is_dynamic = *config_string(INTERPRETER);
	const char *loader_path = NULL;
	u64 base = 0, first = entry;
	if (is_dynamic) {
		File loader;
		loader_path = choose_loader(&s, &loader);
		base = map_loader(&s, &loader, loader_path);
		first = base + ((const Ehdr *)loader.bytes)->entry;
		close_file(&loader);
	}

	char **variables = make_variables(&s);
	u64 auxv_size = sizeof(Tagged);
	for (Tagged *aux = s.auxv; aux->tag; aux++) auxv_size += sizeof(Tagged);
	u64 size = (char *)s.auxv - (char *)stack + (count_of(variables) + HIDDEN) * sizeof(char *) + auxv_size;
	u64 *new_stack = __builtin_alloca_with_align(size, 128);
	Tagged *auxv = fill_stack(&s, new_stack, variables, auxv_size);
	find_tag(auxv, AT_ENTRY)->value = entry;
	if (is_dynamic) {
		find_tag(auxv, AT_BASE)->value = base;
		describe_program(&s, auxv, loader_path);
	}
	trim_arena(&s);
	jump(new_stack, first, 0);
}
