title: Starting through a stub
order: 75
entries:
  - code: no-stub
    text: |-
      A file starts without what `--env`, a recipe or `--portable` would give it. Only ELF programs for
      amd64 and arm64 that are not setuid can take a stub. A script sees what its interpreter is given, and
      a library runs on the glibc of the program that loads it.
  - code: earlier-stub
    text: |-
      An input was packed before, and has a stub. It stays portable, and it keeps its variables unless
      others are given. To be rid of the stub, pack the original build.
  - code: renamed-variable
    text: |-
      A shipped file was changed to read a variable under a private name, so that setting it does not
      affect the system's programs. A value that the user gives the usual name still counts.
  - code: variable-path
    text: |-
      A variable names a path below `{root}` that the bundle does not hold. Unless the program creates it,
      correct the value, or add the files under `contents`.
  - code: mixed-glibc
    text: |-
      A portable program would run on the bundle's glibc, and load part of another C library, which fails
      or corrupts memory. Either a part is missing from the bundle, or a library of the target has an RPATH
      that leads to the target's own, or it was built for musl.
  - code: incomplete-glibc
    text: |-
      A portable program uses a part of glibc that the build host lacks, such as the character set
      converters, so it was not shipped. Install the package that the finding names, and pack again.
