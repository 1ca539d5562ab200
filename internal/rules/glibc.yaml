# What a glibc consists of, for bundles that carry one.

# Before 2.34, looking up a user or a host needs modules that the target's
# nsswitch.conf names, and those would be the target's.
oldest: 34

# All are shipped, needed or not: a library of the host may ask for any of them,
# and would otherwise get the part of another glibc.
libraries:
  - libc.so.6
  - libm.so.6
  - libmvec.so.1
  - libdl.so.2
  - libpthread.so.0
  - librt.so.1
  - libutil.so.1
  - libresolv.so.2
  - libanl.so.1
  - libnsl.so.1
  - libBrokenLocale.so.1
  - libthread_db.so.1
  - libc_malloc_debug.so.0
  - libnss_compat.so.2
  - libnss_dns.so.2
  - libnss_files.so.2
  - libnss_hesiod.so.2

# glibc opens this library by name, and aborts or returns nothing without it.
unwinder:
  soname: libgcc_s.so.1
  reason: glibc opens it to end a thread or to take a backtrace
  symbols: [pthread_cancel, pthread_exit, thrd_exit, backtrace, mq_notify, getaddrinfo_a, dlsym, dlvsym]

# In "from", {lib} is the directory of libc.so.6, and {usrlib} is its counterpart
# below /usr. The first place is where a bundle keeps the data too.
data:
  - name: character set converters
    from: ["{lib}/gconv", "{usrlib}/gconv"]
    to: gconv
    skip: [gconv-modules.cache] # not read when the directory comes from a variable
    variable: GCONV_PATH
    value: gconv
    symbols: [iconv_open]
    # It imports iconv_open for an extension that few C++ programs use.
    except: [libstdc++.so.6]
    package: libc6 on Debian, or glibc-gconv-extra on RHEL

  - name: C.UTF-8 locale
    from: ["{lib}/locale/C.utf8", /usr/lib/locale/C.utf8, /usr/lib/locale/C.UTF-8]
    to: locale/C.utf8
    variable: LOCPATH
    value: locale
    locale: true
    symbols: [setlocale, newlocale, __newlocale]
    package: libc-bin on Debian, or glibc-common on RHEL
