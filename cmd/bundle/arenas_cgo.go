//go:build linux

package main

// This file is compiled only where Go links the C library, as `go install` does
// beside a C compiler. glibc then reserves 64 MiB of addresses for each thread,
// and under `ulimit -v` that leaves none for Go's heap.

/*
#include <malloc.h>

__attribute__((constructor)) static void use_one_arena(void) {
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 1);
#endif
}
*/
import "C"
