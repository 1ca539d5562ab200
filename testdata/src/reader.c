// Prints the first line of each file that is named, or else of DIR/table. If
// VARIABLE is defined, that variable replaces DIR.
#include <stdio.h>
#include <stdlib.h>

static int print(const char *name) {
  char line[256];
  FILE *file = fopen(name, "r");
  if (!file) return perror(name), 3;
  return fputs(fgets(line, sizeof line, file), stdout) < 0;
}

int show_table(void) {
  const char *dir = DIR;
  char name[4096];
#ifdef VARIABLE
  if (getenv(VARIABLE)) dir = getenv(VARIABLE);
#endif
  snprintf(name, sizeof name, "%s/table", dir);
  return print(name);
}

#ifndef LIBRARY
int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++)
    if (print(argv[i])) return 3;
  return argc == 1 ? show_table() : 0;
}
#endif
