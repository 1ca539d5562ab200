#!/bin/sh
# install-deb.sh ROOT COPY DEB: installs a package with dpkg, in a copy of a minimal system.
set -e
mkdir "$2"
tar -C "$1" --exclude=./dev/* --exclude=./var/cache/apt --exclude=./var/lib/apt --exclude=./usr/share/locale --ignore-failed-read -c . |
  tar -C "$2" -x
bwrap --unshare-user --uid 0 --gid 0 --bind "$2" / --ro-bind "$PWD" /mnt --proc /proc --dev /dev --unshare-net \
  --clearenv --setenv PATH /usr/sbin:/usr/bin dpkg -i "/mnt/$3"
