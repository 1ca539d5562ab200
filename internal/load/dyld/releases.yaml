# What each release of macOS refuses. A range holds the releases from "from" on, and
# before "until". Either may be left out.

# The releases that run each architecture. One that is not listed runs on none from 10.9 on.
architectures:
  x86_64: {}
  x86_64h: {}
  i386: {until: "10.15"}
  arm64: {from: "11"}
  arm64e: {from: "11"}

# Each fault lists the releases that refuse a file for it, if that was built with the
# SDK "sdk" or a later one. The values are those of mach_o/Policy.cpp in dyld-1284
# (macOS 15.4) and dyld-1323 (macOS 26). Earlier releases do not validate a file in
# this way, and before 26 dyld does not validate the program itself.
faults:
  duplicate-rpath:
    - {from: "15.4", until: "26", sdk: "15.4", only: libraries}
    - {from: "26", sdk: "26"}
  duplicate-dylib:
    - {from: "15.4", until: "26", sdk: "15", only: libraries}
    - {from: "26", sdk: "26"}
  writable-data-const:
    - {from: "15.4", sdk: "15.4", only: libraries}
    - {from: "26", sdk: "15.4"}
  no-uuid:
    - {from: "15.4", sdk: "12", only: libraries}
    - {from: "26", sdk: "26"}
  no-dylibs:
    - {from: "15.4", sdk: "15.4", only: libraries}
    - {from: "26", sdk: "15.4"}
  # These are about a program that is setuid or setgid, or has a __RESTRICT segment.
  # They follow Loader.cpp, and dyld2.cpp for the releases before 12.
  restricted-executable-path: [{}]
  restricted-loader-rpath: [{}]
  restricted-loader-path: [{until: "12"}]

# Globs for the entitlements that only a provisioning profile can grant. macOS kills a
# program that claims one under an ad hoc signature. The code that does so is not
# published, so this list follows Apple's documentation.
restricted_entitlements:
  - application-identifier
  - aps-environment
  - keychain-access-groups
  - com.apple.application-identifier
  - com.apple.developer.*
  - com.apple.private.*
  - com.apple.vm.device-access
  - com.apple.vm.networking
