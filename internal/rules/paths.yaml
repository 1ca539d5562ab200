# Paths that a program may name, or look for in vain, and still do its job. None
# raises an embedded-path warning. The first entry that matches applies.
#
# Patterns start at a prefix, so "share/locale/**" covers /usr/share/locale and
# /opt/app/share/locale, and "etc/**" covers /etc. In them, "lib" stands for
# lib64 and lib/x86_64-linux-gnu too. The kind says what a failed test shows:
#
#   noise     nothing
#   system    the path, with no advice to ship it; this holds only below / and /usr
#   optional  the path, and how to ship it

- kind: noise
  reason: translations; without them, messages are in English
  paths: [share/locale/**, share/locale-langpack/**, "share/*/translations/**", "**/*.{mo,qm}"]

- kind: noise
  reason: debug information, and source files that are named for messages
  paths:
    - lib/debug/**
    - src/**
    - "**/*.{c,cc,cpp,cxx,cu,cuh,h,hh,hpp,hxx,inc,inl,ipp,tcc,mm,s,S,f,F,f90,F90,go,rs}"

- kind: noise
  reason: the loader's configuration, which a bundle does not rely on
  paths: [etc/ld.so.*, etc/ld.so.conf.d/**, etc/ld-musl-*]

- kind: optional
  reason: documentation, which messages point to
  paths: ["share/{doc,gtk-doc,help,info,man,licenses,common-licenses,bug,lintian}/**", "{doc,info,man}/**", "**/{README,COPYING,LICENSE}*"]

- kind: optional
  reason: headers, which are named in recorded compiler flags
  paths: [include/**, "{lib,share}/{pkgconfig,cmake}/**"]

- kind: system
  reason: the C library's own data, which has to match the target's C library
  paths: [lib/locale/**, lib/gconv/**, share/i18n/**, lib/libnss_*]

- kind: system
  reason: the target's users, names and identity
  paths:
    - etc/{passwd,group,shadow,gshadow,nsswitch.conf,host.conf,hosts,resolv.conf,gai.conf,hostname}
    - etc/{services,protocols,networks,rpc,os-release,machine-id,mtab,fstab,shells,login.defs,gitconfig}
    - etc/{pam.d,security,selinux}/**
    - lib/os-release

- kind: system
  reason: certificates and time zones, which the target keeps up to date
  paths:
    - "{etc,lib}/ssl/{certs,private}/**"
    - "{etc,lib}/ssl/cert.pem"
    - "{etc/pki,share/ca-certificates,share/zoneinfo,share/publicsuffix}/**"
    - etc/{localtime,timezone}

- kind: system
  reason: it describes the target's terminals, displays and fonts
  paths: ["{etc,lib,share}/terminfo/**", share/tabset/**, share/X11/**, "{etc,share}/fonts/**", share/fontconfig/**, share/drirc.d/**, share/libdrm/**]

- kind: system
  reason: the state of the running system
  paths: ["{run,proc,sys,dev,boot}/**", "var/{run,lock,log,tmp,spool,mail}/**", var/cache/fontconfig/**, var/lib/dbus/**]

- kind: system
  reason: every system has a shell and the basic commands
  paths: ["bin/{sh,bash,env,cat,echo,false,true,test,rm,cp,mv,mkdir,ls,sed,grep,uname}"]

- kind: optional
  reason: a table of media types, for which programs have a fallback
  paths: [etc/mime.types]

- kind: optional
  reason: configuration, for which programs have defaults; a larger file is data, and one that names data leads to it
  paths: [etc/**]
  up_to: 50000
  unless_it_names: /usr/share/

# These belong to libraries that many programs link, and few use in this way.

- kind: optional
  reason: OpenSSL's engines, which only a configuration asks for
  paths: [lib/engines-*/**]

- kind: optional
  reason: modules for sites that use Kerberos, SASL, smart cards or security keys
  paths: ["lib/{krb5/plugins,sasl2,pkcs11,p11-kit}/**", share/p11-kit/**, "{lib,libexec}/openssh/ssh-{keysign,sk-helper,pkcs11-helper}"]

- kind: optional
  reason: GIO's helper for starting desktop applications
  paths: ["{lib/glib-2.0,libexec}/gio-launch-desktop"]

- kind: optional
  reason: backends and presets that FFmpeg and its libraries load on request
  paths: ["lib/{caca,mfx}/**", lib/libmfx*, "share/{mfx,libmysofa,ffmpeg}/**"]

- kind: optional
  reason: gettext's colours, and its support for XML, Java, C# and Tcl
  paths: ["share/gettext{,-*}/**", lib/gettext/**]

- kind: optional
  reason: the dictionary by which Pango breaks lines of Thai
  paths: [share/libthai/**]

- kind: system
  reason: helpers for the target's login records and display, which a bundle cannot replace
  paths: ["{lib,libexec}/utempter/**", bin/xauth]
