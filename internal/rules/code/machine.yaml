title: The machine
order: 30
entries:
  - code: wrong-architecture
    text: |-
      The binaries are for another processor or operating system than the target. As a warning at `pack`:
      a file of an installed tree is for another system than the rest, and is shipped as data.
  - code: isa-level
    text: |-
      A file is marked as needing x86-64-v2, v3 or v4. It is an error on a machine below that, and a
      warning where the processor is not known. It is also a warning if a file without the mark uses AVX,
      AVX2, AVX-512 or SVE with no sign of a run-time check, as after `-march=native`: such a program dies
      with "Illegal instruction". Build with a lower `-march`, or name the level that you mean with `--cpu`.
  - code: page-size
    text: |-
      A file's segments are not aligned for the target's pages. Many arm64 systems have 64 KiB ones.
  - code: executable-stack
    text: |-
      A library asks for an executable stack, and glibc from 2.41 on refuses to `dlopen` it.
  - code: packed-relocations
    text: |-
      A file has `DT_RELR` relocations. They need glibc 2.36 or musl 1.2.4, and glibc also wants the file
      to require `GLIBC_ABI_DT_RELR`.
  - code: unknown-relocation
    text: |-
      A file has a relocation of a type that the target's loader does not know, or a table of relocations
      in a form that it does not read, such as Android's. The program stops or crashes at start.
  - code: foreign-libc
    text: |-
      The search path leads to a `libc.so.6` that is not the loader's own. The two are halves of one build,
      so a libc of another release is an error, and a private copy of the same release a warning.
  - code: not-executable
    text: |-
      A program has lost its execute permission, as happens in some zip tools and artifact stores.
