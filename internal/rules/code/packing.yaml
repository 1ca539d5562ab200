title: Decisions while packing
order: 70
entries:
  - code: unused-pattern
    text: |-
      A pattern matched nothing. It may be misspelled; `bundle plan` lists the sonames. Or a setting, such as
      `force_rpath`, has no effect on these binaries.
  - code: left-out
    text: |-
      Something is not shipped: a driver, a stub, a plugin that could not load at its origin either, a
      `.la` file, or a file outside the prefix in a format that cannot hold one.
  - code: incomplete-recipe
    text: |-
      A recipe has shipped a runtime's files, and could not tell the runtime where they are. It works
      only where the target has its own copy of them. As a note, it means that the bundle has no program
      to set a variable in; the program that loads the library has to set it.
  - code: changed-file
    text: |-
      A file differs from the input in a way that you may not expect: more users can read it, a link has a
      new target, or a `#!` line is new. `bundle plan -v` lists every change with its reason.
  - code: restricted-file
    text: |-
      A file keeps a mode that shuts other users out, or an owner other than root, because it differs from
      the files around it in the input. If that was an accident, change it before packing.
  - code: stale-checksum
    text: |-
      A library keeps a checksum of itself in a `.hmac` or `.chk` file, and has been stripped or given a new
      search path. It loads, but refuses to work in FIPS mode. Leave it to the target with `--external`.
      For a module that a recipe brought, such as those of NSS, this is a note.
  - code: preferred-library
    text: |-
      The build has a library of its own, and that was taken in place of the loader's answer, which is
      often a stale installed copy. If the build's copy is the wrong one, leave it out with `--exclude`.
  - code: default-version
    text: |-
      A package gets version 0.0.0, as none was given or found in the build.
  - code: path-conflict
    text: |-
      Another package owns a path that ours would install. It is an error where the target's package
      manager would refuse ours, and a warning if the other is only on the build host, or spells the path
      differently, so that dpkg would overwrite its file. At `pack` it also warns that ours would add an
      entry to `/usr` itself. Use `--prefix /opt/NAME`.
  - code: unknown-license
    text: |-
      No licence text was found for a vendored file. Check that you may ship it, and add the text under
      `contents`.
  - code: unknown-package
    text: |-
      A deb has to depend on a declared library, and no package is known to hold it. Name one with `deb:`
      in the manifest's `external` entry.
  - code: loose-dependency
    text: |-
      A constraint cannot become a package relation, because no package's version follows the library's.
      The package depends on the library alone, and `bundle verify` enforces the rest.
