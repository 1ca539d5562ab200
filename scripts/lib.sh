# What the scripts share. Anything fetched stays in a cache outside the checkout.

cache=${BUNDLE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bundle-dev}
mkdir -p "$cache"

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages NAME... installs those that are missing.
install_packages() {
  local missing=() name
  for name; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] || missing+=("$name")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  # An unrelated source that is unreachable need not stop the install.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_env NAME SPEC... creates $cache/NAME from conda-forge, once.
conda_env() {
  local dir=$cache/$1
  shift
  [ -e "$dir/.complete" ] && return
  rm -rf "$dir"
  micromamba create -q -y -p "$dir" -c conda-forge "$@" >/dev/null
  touch "$dir/.complete"
}

# debian_root NAME SUITE [FLAG...] makes a minimal system in $cache/NAME, once.
debian_root() {
  local root=$cache/$1
  [ -e "$root" ] && return
  as_root rm -rf "$root.partial"
  as_root debootstrap --variant=minbase "${@:3}" "$2" "$root.partial" >/dev/null
  mv "$root.partial" "$root"
}

# use_apt_of ROOT DIR sets the array `apt` to flags with which apt reads ROOT's sources, and keeps its state in DIR.
use_apt_of() {
  mkdir -p "$2"/{lists,archives}/partial
  apt=(-o "Dir::Etc::SourceList=$1/etc/apt/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$2/lists"
    -o Dir::State::Status=/dev/null -o "Dir::Cache=$2" -o APT::Sandbox::User=root -o Acquire::Languages=none)
  apt-get -qq "${apt[@]}" update
}
