title: Versions and symbols
order: 20
entries:
  - code: library-too-old
    text: |-
      A library lacks a symbol version that is needed. All of glibc is one finding, which names the files
      and symbols that set the floor. Pack with `--portable`, which ships glibc, or build on
      an older system or sysroot.
  - code: unversioned-library
    text: |-
      A library has no symbol versions, unlike the copy that its users were linked with. The loader warns
      at every start, and before glibc 2.41 it may abort.
  - code: version-constraint
    text: |-
      A declared library's version is outside its constraint. The finding says whether the version came
      from the file's name or from its package.
  - code: constraint-met
    text: |-
      A declared library meets its constraint. The note gives its version, and how that is known.
  - code: unknown-version
    text: |-
      A library has a constraint, and neither its file name nor a package gives its version, so the
      constraint was not checked. Or the constraint was compared with a number in the file's name that is
      not the release: `libmpi.so.40.30` is Open MPI 4.1.
  - code: undefined-symbol
    text: |-
      Nothing defines a symbol. The message says whether the program will not start, or will die at the
      first call, and names any library on the machine that has the symbol. It is a warning only for a
      lazily bound symbol that a vendored file lacked at its origin too. `--allow-undefined` vouches for
      symbols that something else supplies.
  - code: unchecked-symbols
    text: |-
      Some symbols could not be checked: their library is absent and has no rule, a module takes them from a
      program that was not given, or an archive's members hold no machine code. Name a module's program
      with `--plugin-host`.
  - code: underlinked
    text: |-
      A library uses another without linking to it, and works only while something else loads that one.
  - code: symbol-size
    text: |-
      A program holds its own copy of a library's variable, which has since grown. Link the program again.
