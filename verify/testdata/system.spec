# A small system for rpm: an enterprise glibc, whose capabilities rpm works out from
# the files as it does for the real package, and some packages to relate to.
%define __os_install_post %{nil}
%define _build_id_links none
%define _binary_payload w.ufdio

Name: glibc
Version: %{glibc}
Release: 1
Summary: glibc
License: LGPLv2+
Provides: rtld(GNU_HASH)
%description

%package -n hostname
Version: 3.23
Summary: hostname
%description -n hostname

%package -n mawk
Epoch: 1
Version: 1.3.4
Summary: mawk
Provides: awk
%description -n mawk

%package -n tar
Version: 1.34
Summary: tar
Requires: awk
Conflicts: app7
%description -n tar

%install
mkdir -p %{buildroot}/lib64 %{buildroot}/usr/bin
for name in ld-linux-x86-64.so.2 libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0; do
  install -m 755 %{sysroot}/lib64/$name %{buildroot}/lib64
done
for name in hostname mawk tar; do echo $name >%{buildroot}/usr/bin/$name; done

%files
/lib64/*
%files -n hostname
/usr/bin/hostname
%files -n mawk
/usr/bin/mawk
%files -n tar
/usr/bin/tar
