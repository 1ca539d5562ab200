# The built-in targets. scripts/capture-builtins writes the symbol tables.
# Builtin, in builtin.go, explains the fields.
#
# Ceilings of distributions are those measured by the pep600_compliance project;
# those of manylinux are auditwheel's policy.
# "deb" and "rpm" list the compression that the package manager reads.

- name: debian:11
  summary: Debian 11 (bullseye)
  source: &debian Debian's packages of the base system
  tables: debian-11
  ceilings: &glibc231 {GLIBC: "2.31", GLIBCXX: 3.4.28, CXXABI: 1.3.12, GCC: 7.0.0}
  manager: deb
  deb: [gzip, xz, bzip2, lzma]

- name: debian:12
  summary: Debian 12 (bookworm)
  source: *debian
  tables: debian-12
  ceilings: {GLIBC: "2.36", GLIBCXX: 3.4.30, CXXABI: 1.3.13, GCC: 12.0.0}
  arm64: &gcc11 {GCC: "11.0"}
  manager: deb
  deb: &all [gzip, xz, zstd, bzip2, lzma]

- name: debian:13
  summary: Debian 13 (trixie)
  source: *debian
  tables: debian-13
  ceilings: {GLIBC: "2.41", GLIBCXX: 3.4.33, CXXABI: 1.3.15, GCC: 14.0.0}
  backported: &markers {GLIBC_ABI_DT_X86_64_PLT: [], GLIBC_ABI_GNU2_TLS: []}
  manager: deb
  deb: *all

# Of GCC's packages, the last minor release is assumed, as updates bring it.
- name: ubuntu:20.04
  summary: Ubuntu 20.04 (focal)
  source: &measured Debian's tables, cut down to the ceilings that pep600_compliance measured
  tables: debian-11
  ceilings: *glibc231
  manager: deb
  packages: {libc6: "2.31", libstdc++6: 10.5.0, libgcc-s1: 10.5.0}
  deb: *all

- name: ubuntu:22.04
  summary: Ubuntu 22.04 (jammy)
  source: *measured
  tables: debian-12
  ceilings: {GLIBC: "2.35", GLIBCXX: 3.4.30, CXXABI: 1.3.13, GCC: 12.0.0}
  arm64: *gcc11
  manager: deb
  packages: {libc6: "2.35", libstdc++6: 12.3.0, libgcc-s1: 12.3.0}
  deb: *all

- name: ubuntu:24.04
  summary: Ubuntu 24.04 (noble)
  source: *measured
  tables: debian-13
  ceilings: &glibc239 {GLIBC: "2.39", GLIBCXX: 3.4.33, CXXABI: 1.3.15, GCC: 14.0.0}
  manager: deb
  packages: {libc6: "2.39", libstdc++6: 14.2.0, libgcc-s1: 14.2.0}
  deb: *all

- name: ubuntu:26.04
  summary: Ubuntu 26.04 (resolute)
  source: *measured
  tables: debian-14
  ceilings: {GLIBC: "2.43", GLIBCXX: 3.4.35, CXXABI: 1.3.17, GCC: 14.0.0}
  arm64: {GCC: "16.0"}
  manager: deb
  packages: {libc6: "2.43", libstdc++6: "16", libgcc-s1: "16"}
  deb: *all

- name: rhel:7
  summary: Red Hat Enterprise Linux 7
  source: glibc of CentOS 7.9; Debian's GCC libraries, cut down to the ceilings that pep600_compliance measured
  tables: debian-11
  glibc: el-7
  own_glibc: true
  ceilings: &glibc217 {GLIBC: "2.17", GLIBCXX: 3.4.19, CXXABI: 1.3.7, GCC: 4.8.0}
  arm64: &arm217 {GLIBC: "2.18", GCC: 4.7.0}
  lib64: true
  arm64_page_size: 65536
  manager: rpm
  packages: {glibc: "2.17", rpm: 4.11.3}
  rpm: &noZstd [gzip, xz, bzip2, lzma]

- name: rhel:8
  summary: Red Hat Enterprise Linux 8
  source: glibc of AlmaLinux 8.9; Debian's GCC libraries, cut down to the ceilings that pep600_compliance measured
  tables: debian-11
  glibc: el-8
  own_glibc: true
  ceilings: {GLIBC: "2.28", GLIBCXX: 3.4.25, CXXABI: 1.3.11, GCC: 7.0.0}
  lib64: true
  arm64_page_size: 65536
  optional: &split [libnsl.so.1, libnss_db.so.2, libnss_hesiod.so.2]
  manager: rpm
  packages: {glibc: "2.28", rpm: 4.14.3}
  ldconfig_dirs: &triggers [/lib, /lib64, /usr/lib, /usr/lib64]
  rpm: *all

- name: rhel:9
  summary: Red Hat Enterprise Linux 9
  source: glibc of AlmaLinux 9.5; Debian's GCC libraries, cut down to the ceilings that pep600_compliance measured
  tables: debian-12
  glibc: el-9
  own_glibc: true
  ceilings: &glibc234 {GLIBC: "2.34", GLIBCXX: 3.4.29, CXXABI: 1.3.13, GCC: 7.0.0}
  backported: {GLIBC_2.35: [__rseq_flags, __rseq_offset, __rseq_size]}
  arm64: *gcc11
  lib64: true
  isa_level: 2
  optional: *split
  manager: rpm
  packages: {glibc: "2.34", rpm: 4.16.1.3}
  ldconfig_dirs: *triggers
  rpm: *all

- name: rhel:10
  summary: Red Hat Enterprise Linux 10
  source: glibc of Rocky Linux 10.1; Debian's GCC libraries, cut down to the ceilings that pep600_compliance measured
  tables: debian-13
  glibc: el-10
  own_glibc: true
  ceilings: *glibc239
  backported: *markers
  lib64: true
  isa_level: 3
  optional: [libnsl.so.1, libnss_db.so.2, libnss_hesiod.so.2, libc_malloc_debug.so.0]
  manager: rpm
  packages: {glibc: "2.39", rpm: 4.19.1.1}
  ldconfig_dirs: *triggers
  rpm: *all

- name: amazonlinux:2
  summary: Amazon Linux 2
  source: *measured
  tables: debian-11
  ceilings: {GLIBC: "2.26", GLIBCXX: 3.4.24, CXXABI: 1.3.11, GCC: 7.0.0}
  lib64: true
  manager: rpm
  packages: {glibc: "2.26", rpm: 4.11.3}

- name: amazonlinux:2023
  summary: Amazon Linux 2023
  source: *measured
  tables: debian-13
  ceilings: {GLIBC: "2.34", GLIBCXX: 3.4.33, CXXABI: 1.3.15, GCC: 14.0.0}
  lib64: true
  isa_level: 2
  optional: *split
  manager: rpm
  packages: {glibc: "2.34", rpm: 4.16.1.3}
  ldconfig_dirs: *triggers
  rpm: *all

- name: sles:15.5
  summary: SUSE Linux Enterprise Server 15 SP5
  source: &leap Debian's tables, cut down to the ceilings that pep600_compliance measured on openSUSE Leap, which is built from it
  tables: debian-13
  glibc: debian-11
  ceilings: {GLIBC: "2.31", GLIBCXX: 3.4.32, CXXABI: 1.3.14, GCC: 13.0.0}
  lib64: true
  conf: &local [/usr/local/lib64, /usr/local/lib]
  optional: *split
  manager: rpm
  packages: {glibc: "2.31", rpm: 4.14.3}

- name: sles:15.6
  summary: SUSE Linux Enterprise Server 15 SP6
  source: *leap
  tables: debian-13
  ceilings: {GLIBC: "2.38", GLIBCXX: 3.4.33, CXXABI: 1.3.15, GCC: 14.0.0}
  lib64: true
  conf: *local
  optional: *split
  manager: rpm
  packages: {glibc: "2.38", rpm: 4.14.3}

- name: sles:16.0
  summary: SUSE Linux Enterprise Server 16.0
  source: *leap
  tables: debian-14
  glibc: debian-13
  ceilings: {GLIBC: "2.40", GLIBCXX: 3.4.34, CXXABI: 1.3.15, GCC: 14.0.0}
  lib64: true
  isa_level: 2
  conf: *local
  optional: *split
  manager: rpm
  packages: {glibc: "2.40"}
  rpm: *all

- &alpine
  name: alpine:3.20
  summary: Alpine Linux 3.20
  source: Debian's build of musl 1.2.5, without what Alpine's patches add
  tables: musl-1.2.5
  musl: 1.2.5
  ceilings: {}

- {<<: *alpine, name: "alpine:3.21", summary: Alpine Linux 3.21}
- {<<: *alpine, name: "alpine:3.22", summary: Alpine Linux 3.22}
- {<<: *alpine, name: "alpine:3.23", summary: Alpine Linux 3.23}

- name: manylinux_2_17
  summary: manylinux2014, as on CentOS 7
  source: glibc of CentOS 7.9 and Debian's GCC libraries, cut down to auditwheel's policy
  tables: debian-11
  glibc: el-7
  ceilings: *glibc217
  arm64: *arm217
  lib64: true
  arm64_page_size: 65536
  rpm: *noZstd

- name: manylinux_2_28
  summary: manylinux_2_28
  source: &policy Debian's tables, cut down to auditwheel's policy
  tables: debian-11
  ceilings: {GLIBC: "2.28", GLIBCXX: 3.4.24, CXXABI: 1.3.11, GCC: 7.0.0}
  lib64: true
  arm64_page_size: 65536

- name: manylinux_2_34
  summary: manylinux_2_34
  source: *policy
  tables: debian-12
  ceilings: *glibc234
  arm64: *gcc11
  lib64: true
