#ifndef VALUE
#define VALUE 40
#endif

int base(void) { return VALUE; }
