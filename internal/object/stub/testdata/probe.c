// Prints what a program can tell of how it was started, one NAME=VALUE a line.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

extern const ElfW(Ehdr) __ehdr_start;
extern char _start[];

#ifdef PREINIT
static void preinit(int argc, char **argv, char **envp) {
	for (; *envp; envp++)
		if (!strncmp(*envp, "LD_", 3)) _exit(9);
	write(1, "probe.preinit=ran\n", 18);
}
__attribute__((section(".preinit_array"), used)) static void (*hook)(int, char **, char **) = preinit;
#endif

static void show_library(const char *soname) {
	struct link_map *map;
	void *handle = dlopen(soname, RTLD_NOW);
	printf("probe.%s=%s\n", soname, handle && !dlinfo(handle, RTLD_DI_LINKMAP, &map) ? realpath(map->l_name, NULL) : "none");
}

int main(int argc, char **argv, char **envp) {
	for (int i = 1; i < argc; i++) show_library(argv[i]);
	char exe[4096] = "";
	readlink("/proc/self/exe", exe, sizeof exe - 1);
	printf("probe.exe=%s\nprobe.argv0=%s\n", exe, argv[0]);

	unsigned long tags = 0;
	for (ElfW(Dyn) *d = _DYNAMIC; d->d_tag; d++) tags = 31 * tags + d->d_tag;
	printf("probe.tags=%lx\n", tags);
	int pipes[2];
	pipe(pipes);
	write(pipes[1], _DYNAMIC, 1);
	printf("probe.relro=%d\nprobe.fd=%d\n", read(pipes[0], _DYNAMIC, 1) < 0, pipes[0]);

	for (; *envp; envp++) puts(*envp);
	unsigned long walked = 0;
	for (unsigned long *aux = (unsigned long *)envp + 1; *aux; aux += 2)
		if (*aux == AT_PAGESZ) walked = aux[1];
	printf("probe.auxv=%d%d%d%d\n", walked == getauxval(AT_PAGESZ), getauxval(AT_ENTRY) == (unsigned long)_start,
	       getauxval(AT_PHDR) == (unsigned long)&__ehdr_start + __ehdr_start.e_phoff, getauxval(AT_BASE) == _r_debug.r_ldbase);
}
