// Opens the plugin at argv[1], relative to its own directory if that starts with '@'.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int host_value(void) { return 7; }

int main(int argc, char **argv) {
	char path[4096] = "";
	if (argv[1][0] == '@' && readlink("/proc/self/exe", path, 2048) > 0)
		strcpy(strrchr(path, '/') + 1, argv[1] + 1);
	else
		strcpy(path, argv[1]);
	void *plugin = dlopen(path, RTLD_NOW);
	if (!plugin) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	printf("plugin %d\n", ((int (*)(void))dlsym(plugin, "plugin"))());
	return 0;
}
