# build.sh DIR [FLAG...] builds DIR/bin/app -> DIR/lib/libmid.so.1 -> DIR/lib/libbase.so.1
# as CMake would: with absolute search paths that end in a colon.
set -e
src=$(dirname "$0")
mkdir -p "$1/bin" "$1/lib"
dir=$(cd "$1" && pwd)
shift
cc=${CC:-gcc}
$cc -shared -fPIC "$src/base.c" -o "$dir/lib/libbase.so.1.2.3" -Wl,-soname,libbase.so.1 "$@"
ln -sf libbase.so.1.2.3 "$dir/lib/libbase.so.1"
ln -sf libbase.so.1 "$dir/lib/libbase.so"
$cc -shared -fPIC "$src/mid.c" -o "$dir/lib/libmid.so.1" -Wl,-soname,libmid.so.1 -L"$dir/lib" -lbase -Wl,-rpath,"$dir/lib:" "$@"
$cc "$src/app.c" -o "$dir/bin/app" "$dir/lib/libmid.so.1" -Wl,-rpath,"$dir/lib:" -Wl,-rpath-link,"$dir/lib" "$@"
