# Builds files with real GPU code, and stand-ins for NVIDIA's libraries.

# kernels OUT.o IMAGE... builds an object with one fat binary. An IMAGE is an
# architecture such as 86, or ptx80 for PTX 8.8.
kernels() {
  local out=$1 image sm images=()
  shift
  for image; do
    sm=${image#ptx}
    printf '.version 8.8\n.target sm_%s\n.address_size 64\n.visible .entry k() { ret; }\n' "$sm" >"$sm.ptx"
    if [ "$sm" = "$image" ]; then
      ptxas -arch "sm_$sm" "$sm.ptx" -o "$sm.cubin"
      images+=("--image3=kind=elf,sm=$sm,file=$sm.cubin")
    else
      images+=("--image3=kind=ptx,sm=$sm,file=$sm.ptx")
    fi
  done
  fatbinary --create="$out.fatbin" -64 --compress=false "${images[@]}"
  embed "$out" .nv_fatbin "$out.fatbin"
}

# embed OUT.o SECTION FILE
embed() {
  printf '.section %s,"a"\n.balign 8\n.incbin "%s"\n' "$2" "$3" | as --noexecstack -o "$1"
}

# library FILE SONAME SOURCE [FLAG...] also makes the link for the soname.
library() {
  local file=$1 soname=$2 source=$3
  shift 3
  mkdir -p "$(dirname "$file")"
  echo "$source" | gcc -w -shared -fPIC -xc - -xnone -o "$file" -Wl,-soname,"$soname" -Wl,--no-as-needed "$@"
  [ "$(basename "$file")" = "$soname" ] || ln -s "$(basename "$file")" "$(dirname "$file")/$soname"
}

# program FILE SOURCE [FLAG...]
program() {
  local file=$1 source=$2
  shift 2
  mkdir -p "$(dirname "$file")"
  echo "$source" | gcc -w -xc - -xnone -o "$file" -Wl,--no-as-needed "$@"
}
