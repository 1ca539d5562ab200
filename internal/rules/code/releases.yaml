title: Split packages and releases
order: 85
entries:
  - code: broken-split
    text: |-
      A file of the main package cannot load without a file of a part, one part needs another, or a part
      would be empty. The finding shows the chain of libraries. Narrow the part's globs, or move the whole
      chain into it. Only a library that is opened with `dlopen` can be left out of the main package.
  - code: raised-floor
    text: |-
      From `diff`. The new release needs a newer glibc, C++ runtime, macOS, processor or GPU driver than the
      old one did, or has lost an architecture. The finding names the files and symbols that raise the floor.
  - code: lost-gpu
    text: |-
      From `diff`. A GPU that could run the old release has neither compiled code nor PTX in the new one.
  - code: new-requirement
    text: |-
      From `diff`. The target has to supply a library that the old release shipped, did not need, or could do
      without. It is also given if a constraint now rules out the version that the old release was built with.
  - code: removed-symbol
    text: |-
      From `diff`. A public library has lost a symbol, or one version of a symbol, and has kept its soname.
      Programs that were linked to the old one fail with "undefined symbol". Bring it back, or change the soname.
  - code: removed-file
    text: |-
      From `diff`. A program or a public library is gone, or has a new soname. That is a warning, as it is
      usually meant.
  - code: unchecked-types
    text: |-
      From `diff`. Symbols are compared by name and version. A changed struct, parameter or return type breaks
      programs too, and is not seen.
