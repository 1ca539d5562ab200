#!/bin/bash
# screenshot.sh ROOT PICTURE COMMAND...: shows a program's window on a private X server,
# and saves the screen. The program prints a line once it has drawn, and then waits.
set -eu
root=$1 picture=$2
shift 2
rm -f display.fifo drawn.fifo
mkfifo display.fifo drawn.fifo
Xvfb -displayfd 3 -screen 0 480x320x24 -nolisten tcp 3>display.fifo &
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
read -r display <display.fifo
socket=/tmp/.X11-unix/X$display
"$(dirname "$0")/inside.sh" "$root" --ro-bind "$socket" "$socket" --setenv DISPLAY ":$display" "$@" >drawn.fifo &
read -r -t 120 line <drawn.fifo
echo "$line"
xwd -display ":$display" -root -silent | convert xwd:- "$picture"
