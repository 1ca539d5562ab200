# compare-depends.sh PROGRAM fails unless a thin deb and rpm of a Debian program
# depend on what dpkg-shlibdeps and rpm's elfdeps say.
set -e -o pipefail
cd "$(mktemp -d "$PWD/compare.XXXXXX")"
bundle pack -q "$1" --external '*' --format deb,rpm --compression none
mkdir debian
printf 'Source: x\n\nPackage: x\nArchitecture: any\n' >debian/control

split() { tr , '\n' | sed 's/^ //' | sort; }
# dpkg-shlibdeps may repeat a package with a weaker minimum.
strongest() { sort -V -r | awk '!/>=/ || /\|/ || !seen[$1]++' | sort; }
diff <(dpkg-shlibdeps -O "$1" 2>/dev/null | sed 's/^shlibs:Depends=//' | split | strongest) <(dpkg-deb -f dist/*.deb Depends | split)
diff <(echo "$1" | /usr/lib/rpm/elfdeps --requires | grep -v GLIBC_PRIVATE | sort -u) <(rpm -qp --requires dist/*.rpm | grep -v '^rpmlib(' | sort -u)
