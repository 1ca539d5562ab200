# root.sh DIR PROGRAM...: makes a root of this machine's sh and some other programs.
set -e
root=$1
shift
for file in $(for program in /bin/sh "$@"; do echo "$program"; ldd "$program" | grep -o '/[^ ]*'; done); do
  mkdir -p "$root$(dirname "$file")"
  cp "$file" "$root$file"
done
