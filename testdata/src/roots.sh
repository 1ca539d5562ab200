#!/bin/bash
# Makes small systems in the working directory, for portable bundles to run on:
#   empty  holds nothing
#   older  this machine's glibc, calling itself 2.31
#   newer  the same, as 2.99
#   musl   only musl
# It also writes ./in, used as `./in ROOT COMMAND...`. That runs a command with
# the working directory at /work, and with no /proc.
set -e
lib=$(dirname "$(realpath "$(gcc -print-file-name=libc.so.6)")")
loader=$(readelf -l /bin/sh | sed -n 's/.*interpreter: \(.*\)]/\1/p')
for system in older:31 newer:99; do
  root=${system%:*}
  mkdir -p "$root/usr/lib" "$root$(dirname "$loader")"
  cp "$loader" "$root$loader"
  cp "$lib"/{libc.so.6,libm.so.6} "$root/usr/lib"
  sed -i "s/ release version 2\.../ release version 2.${system#*:}/" "$root$loader" "$root/usr/lib/libc.so.6"
done
mkdir -p empty musl/lib
cp /lib/ld-musl-*.so.1 musl/lib
cat >in <<'END'
#!/bin/sh
root=$1
shift
exec env -i bwrap --bind "$root" / --bind . /work --chdir /work --unshare-net "$@"
END
chmod +x in
