title: Finding libraries
order: 10
entries:
  - code: missing-library
    text: |-
      The loader would not find a library that is needed. The finding lists every place searched, and any
      copy or other major version nearby. Install the library, ship it with `bundle pack`, or at `pack`
      name its directory with `--library-path`.
  - code: bad-library
    text: |-
      The loader would stop at a file that has the right name and cannot be loaded, such as a linker
      script or a truncated download. Replace or remove that file.
  - code: unknown-library
    text: |-
      The target is known by its platform libraries only, so this library may or may not be there. Check
      against a root directory, image or profile, or ship the library.
  - code: absent-library
    text: |-
      A library is absent, and that is allowed: a driver under `--assume-driver`, one that only a plugin
      or an optional feature needs, or a weakly linked dylib.
  - code: prerequisite
    text: |-
      At `pack`: a declared library is not on the build host or on a target. It has to be installed
      before the bundle is used, and `verify` will insist on it. It is a warning on a target whose files
      are known, where `verify` would fail.
  - code: stub-library
    text: |-
      A link-time stub would be loaded in place of the real library. The program starts, and every call
      fails. Take the stub out of the search path, and install the driver.
  - code: missing-interpreter
    text: |-
      The program's loader is not on the target, so starting it fails with "no such file or directory".
      It was built for another C library, or names a loader that only the build had.
  - code: privileged-program
    text: |-
      The loader ignores `$ORIGIN` and `LD_LIBRARY_PATH` in a program that is setuid, setgid or has
      capabilities. Pack it with `--prefix`, which gives it absolute paths. As a warning: it will belong
      to root, or its capabilities are not shipped.
  - code: outside-tree
    text: |-
      The tree has a library, and the loader would take another copy: from the old build, or the system's.
      It works until that copy changes or goes. `bundle pack` mends the search path. It cannot if one of the
      target's libraries loads the target's copy first. Then ship both libraries, or neither.
  - code: build-path
    text: |-
      A library is loaded from a build directory, and will be missed on any other machine.
  - code: working-directory
    text: |-
      A search path has a relative or empty entry, such as the trailing colon that CMake leaves. The
      loader then looks in the working directory, where anyone may have put a library.
  - code: library-path
    text: |-
      A library is found only through `LD_LIBRARY_PATH`, which services, `sudo` and other users do not have.
  - code: load-order
    text: |-
      A file could not find a library by itself, and gets it only because another has loaded it first.
  - code: shadowed-runtime
    text: |-
      A shipped libstdc++ or libgcc_s is older than the target's. Drivers that are loaded into the process
      get the old one, and may fail. Leave it to the target with `--external`.
  - code: duplicate-library
    text: |-
      A private and a system copy of one library, or two OpenMP runtimes, meet in one process; or a system
      library gets a private copy in place of the one that it was built for.
