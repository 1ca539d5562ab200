// The start of every program that the loader tests run. It prints the files that
// the loader has mapped, and calls nothing but probe: binding is immediate, so
// getting here is the verdict. Without start files it links in a few milliseconds.
struct object { unsigned long base; const char *name; };
int dl_iterate_phdr(int (*)(struct object *, unsigned long, void *), void *);
long write(int, const void *, unsigned long);
void _exit(int);
int probe(void) __attribute__((weak));

static int print(struct object *object, unsigned long size, void *unused) {
	unsigned long length = 0;
	while (object->name[length])
		length++;
	write(1, object->name, length);
	write(1, "\n", 1);
	return 0;
}

__attribute__((force_align_arg_pointer)) void _start(void) {
	dl_iterate_phdr(print, 0);
	if (probe)
		probe();
	_exit(0);
}
