#!/bin/sh
# inside.sh ROOT [BWRAP OPTIONS] COMMAND...: runs a command in a minimal system, with
# the working directory at /mnt and nothing else of this machine in sight.
root=$1
shift
exec bwrap --ro-bind "$root" / --bind "$PWD" /mnt --chdir /mnt --proc /proc --dev /dev --ro-bind /sys /sys --tmpfs /tmp \
  --unshare-net --unshare-pid --die-with-parent --clearenv --setenv PATH /usr/sbin:/usr/bin --setenv HOME /tmp "$@"
