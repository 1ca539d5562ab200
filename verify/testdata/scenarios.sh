# What loader.txtar builds with. The test sets LIBC to glibc or musl, LIBC_FILE and
# INTERPRETER to that library's files, and KIT to a directory that holds report.o.

LINK_LIBC="-L ${LIBC_FILE%/*} -l:${LIBC_FILE##*/}"
O='$ORIGIN'
A='int a(void) { return 1; }'
B='int b(void) { return 2; }'
A_USES_B='int b(void); int a(void) { return b(); }'
USES_A='int a(void); int use(void) { return a(); }'

# compile CODE sets $object. All scenarios share the results.
compile() {
  object=$KIT/$(cksum <<<"$PIC $1" | tr ' ' -).o
  if [ ! -e "$object" ]; then
    gcc -c -xc ${PIC:--fPIC} -fno-stack-protector - -o "$object.$$" <<<"$1"
    mv "$object.$$" "$object"
  fi
}

# module FILE CODE [LDFLAG...] builds a library without a soname, and lib one with.
module() {
  compile "$2"
  mkdir -p "$(dirname "$1")"
  ld -shared -z noexecstack --enable-new-dtags -o "$1" "$object" "${@:3}" $LINK_LIBC
}
lib() { module "$1" "$2" -soname "${1##*/}" "${@:3}"; }

# app CODE [LDFLAG...] builds the program, bin/app.
app() {
  compile "$1"
  mkdir -p bin
  ld ${PIE:--pie} -z noexecstack --enable-new-dtags --allow-shlib-undefined -dynamic-linker "$INTERPRETER" \
    -o bin/app "$KIT/report.o" "$object" "${@:2}" $LINK_LIBC 2> >(grep -v 'not found (try using' >&2)
}

# plain [LDFLAG...] builds bin/app -> lib/liba.so.
plain() { lib lib/liba.so "$A"; app "$USES_A" lib/liba.so "$@"; }
# chain [LDFLAG...] builds lib/liba.so -> deep/libb.so.
chain() { lib deep/libb.so "$B"; lib lib/liba.so "$A_USES_B" deep/libb.so "$@"; }
# decoy builds a program that tries first/liba.so, which is still to be made, before lib/liba.so.
decoy() { plain -rpath "$O/../first:$O/../lib"; mkdir first; }

# relocated HEX builds a program whose library has one relocation, of that type.
relocated() { plain -rpath "$O/../lib"; lib lib/liba.so "$A void *p = a;"; poke lib/liba.so $(($(offset lib/liba.so .rela.dyn) + 8)) "\\x$1"; }
# with_lld [LDFLAG...] builds a program that crashes unless its library is relocated.
with_lld() {
  compile 'static int v; int *p = &v; int a(void) { return *p; }'
  ld.lld -shared "$@" "$object" -soname liba.so -o liba.so
  app 'int a(void); int probe(void) { return a(); }' liba.so -rpath "$O/.."
}

# rpath PATH prints the flags for DT_RPATH; -rpath alone gives DT_RUNPATH.
rpath() { echo --disable-new-dtags -rpath "$1"; }
# versions TEXT prints the flag for a version script.
versions() { echo "$1" >versions.map; echo --version-script=versions.map; }
# poke FILE OFFSET BYTES overwrites bytes, given as for printf.
poke() { printf "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }
# offset FILE SECTION prints where a section starts.
offset() { echo $((0x$(objdump -h "$1" | awk -v name="$2" '$2 == name { print $6 }'))); }
# respell FILE OLD NEW replaces a string with one of the same length.
respell() { sed -i "s|$2|$3|g" "$1"; }
# setenv NAME=VALUE applies to the run and to the check.
setenv() { echo "$1" >>environment; }
# privileged makes the program run in secure mode.
privileged() { chgrp 12345 bin/app; chmod g+s bin/app; }

# system makes root/ the system to run on, with nothing but the C library:
# this host's, or the one in the root $RELEASE.
system() {
  mkdir -p root/{etc,lib64,lib/x86_64-linux-gnu}
  if [ -n "${RELEASE:-}" ]; then cp -a "$RELEASE/." root; return; fi
  cp "$INTERPRETER" "root$INTERPRETER"
  [ "$LIBC" = musl ] || cp "$LIBC_FILE" root/lib/x86_64-linux-gnu/libc.so.6
}
# index DIR [LDCONFIG-FLAG...] puts a directory of root/ in ld.so.cache.
index() { echo "$1" >>root/etc/ld.so.conf; unshare -r /sbin/ldconfig -r root "${@:2}"; }
