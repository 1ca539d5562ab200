title: macOS
order: 40
entries:
  - code: assumed-library
    text: |-
      System libraries have no file, so well-known ones and their symbols are assumed to exist. To check
      them, name an SDK with `--target`.
  - code: bad-signature
    text: |-
      A file is unsigned where macOS demands a signature, does not match its signature, or is signed in a
      way that its hardened program refuses.
  - code: lost-signature
    text: |-
      An edit replaced a certificate's signature by an ad hoc one. Sign and notarise the packed tree.
  - code: duplicate-path
    text: |-
      A file repeats an `LC_RPATH` or a dylib, which macOS refuses from 15.4 on.
  - code: minimum-os
    text: |-
      A file was built for a later macOS than the target, or than the program that loads it.
