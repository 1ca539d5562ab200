# One-line builders for scenarios. Further arguments go to the compiler.

compile() {
  mkdir -p "$(dirname "$1")"
  gcc -xc - -xnone -o "$1" "${@:2}"
}

# lib FILE N: value() returns N. The soname is $SONAME, or the file's name.
lib() { echo "int value(void) { return $2; }" | compile "$1" -shared -fPIC -Wl,-soname,"${SONAME:-${1##*/}}" "${@:3}"; }

# app FILE LIBRARY: prints value().
app() { echo 'int value(void), printf(const char *, ...); int main() { printf("value %d\n", value()); }' | compile "$@"; }

# opener FILE NAME: opens NAME with dlopen, and prints its value().
opener() {
  compile "$1" "${@:3}" <<END
#include <dlfcn.h>
#include <stdio.h>
int main() {
  void *plugin = dlopen("$2", RTLD_NOW);
  return !plugin ? puts(dlerror()) : printf("opened %d\n", ((int (*)(void))dlsym(plugin, "value"))()) < 0;
}
END
}
