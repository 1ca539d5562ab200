title: macOS
order: 40
entries:
  - code: assumed-library
    text: |-
      System libraries have no file, so they and their symbols are assumed to exist. To check
      them, name an SDK with `--target`.
  - code: bad-signature
    text: |-
      A file is unsigned where macOS demands a signature, does not match its signature, is signed in a
      way that its hardened program refuses, or claims an entitlement that an ad hoc signature cannot hold.
  - code: lost-signature
    text: |-
      An edit replaced a certificate's signature by an ad hoc one. Sign the packed files with `--sign-with`.
  - code: duplicate-path
    text: |-
      A file repeats an `LC_RPATH` or a dylib, which macOS refuses from 15.4 on if the file's SDK is recent.
  - code: case-collision
    text: |-
      Two names differ only in case. On a Mac's usual file system they are one file.
  - code: bad-seal
    text: |-
      The files of a `.app` or a framework are not those that its signature seals, or the seal could
      not be checked.
  - code: new-seal
    text: |-
      A `.app` or a framework had to change, so it was signed ad hoc and sealed again.
  - code: minimum-os
    text: |-
      A file was built for a later macOS than the target, or than the program that loads it.
