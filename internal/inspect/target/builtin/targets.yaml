# The built-in targets. scripts/capture-builtins writes the symbol tables.
#
# Ceilings of distributions are those measured by the pep600_compliance project
# (RHEL on its UBI images); those of manylinux are auditwheel's policy.
# "deb" and "rpm" list the compression that the package manager reads.
# "optional" lists the parts of glibc that are in packages of their own.

- name: debian:11
  summary: Debian 11 (bullseye)
  tables: debian-11
  ceilings: &glibc231 {GLIBC: "2.31", GLIBCXX: 3.4.28, CXXABI: 1.3.12, GCC: 7.0.0}
  deb: [gzip, xz, bzip2, lzma]

- name: debian:12
  summary: Debian 12 (bookworm)
  tables: debian-12
  ceilings: {GLIBC: "2.36", GLIBCXX: 3.4.30, CXXABI: 1.3.13, GCC: 12.0.0}
  arm64: &gcc11 {GCC: "11.0"}
  deb: &all [gzip, xz, zstd, bzip2, lzma]

- name: debian:13
  summary: Debian 13 (trixie)
  tables: debian-13
  ceilings: {GLIBC: "2.41", GLIBCXX: 3.4.33, CXXABI: 1.3.15, GCC: 14.0.0}
  deb: *all

- name: ubuntu:20.04
  summary: Ubuntu 20.04 (focal)
  tables: debian-11
  ceilings: *glibc231
  deb: *all

- name: ubuntu:22.04
  summary: Ubuntu 22.04 (jammy)
  tables: debian-12
  ceilings: {GLIBC: "2.35", GLIBCXX: 3.4.30, CXXABI: 1.3.13, GCC: 12.0.0}
  arm64: *gcc11
  deb: *all

- name: ubuntu:24.04
  summary: Ubuntu 24.04 (noble)
  tables: debian-13
  ceilings: &glibc239 {GLIBC: "2.39", GLIBCXX: 3.4.33, CXXABI: 1.3.15, GCC: 14.0.0}
  deb: *all

- name: rhel:8
  summary: Red Hat Enterprise Linux 8
  tables: debian-11
  ceilings: {GLIBC: "2.28", GLIBCXX: 3.4.25, CXXABI: 1.3.11, GCC: 7.0.0}
  lib64: true
  arm64_page_size: 65536
  backports: true
  optional: &split [libnsl.so.1, libnss_db.so.2, libnss_hesiod.so.2]
  rpm: *all

- name: rhel:9
  summary: Red Hat Enterprise Linux 9
  tables: debian-12
  ceilings: &glibc234 {GLIBC: "2.34", GLIBCXX: 3.4.29, CXXABI: 1.3.13, GCC: 7.0.0}
  arm64: *gcc11
  lib64: true
  isa_level: 2
  optional: *split
  rpm: *all

- name: rhel:10
  summary: Red Hat Enterprise Linux 10
  tables: debian-13
  ceilings: *glibc239
  lib64: true
  isa_level: 3
  optional: [libnsl.so.1, libnss_db.so.2, libnss_hesiod.so.2, libc_malloc_debug.so.0]
  rpm: *all

- name: manylinux_2_17
  summary: manylinux2014, as on CentOS 7
  tables: debian-11
  ceilings: {GLIBC: "2.17", GLIBCXX: 3.4.19, CXXABI: 1.3.7, GCC: 4.8.0}
  arm64: {GLIBC: "2.18", GCC: 4.7.0}
  lib64: true
  arm64_page_size: 65536
  rpm: [gzip, xz, bzip2, lzma]

- name: manylinux_2_28
  summary: manylinux_2_28
  tables: debian-11
  ceilings: {GLIBC: "2.28", GLIBCXX: 3.4.24, CXXABI: 1.3.11, GCC: 7.0.0}
  lib64: true
  arm64_page_size: 65536

- name: manylinux_2_34
  summary: manylinux_2_34
  tables: debian-12
  ceilings: *glibc234
  arm64: *gcc11
  lib64: true
