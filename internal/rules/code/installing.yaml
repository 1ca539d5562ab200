title: Installing
order: 80
entries:
  - code: install-rules
    text: |-
      The build has install rules, which may bring headers, manuals and data. `--from-install` takes those.
  - code: no-build-id
    text: |-
      A file has no build ID, so debuggers cannot find its debug file, which is kept as `PATH.debug`. Link
      with `-Wl,--build-id`.
  - code: file-conflict
    text: |-
      As an error: a file in the prefix is another bundle's or nobody's. Use `--private-libs`, `--exclude`
      or `--force`. As a note: one of the bundle's own had changed, and is replaced.
  - code: kept-file
    text: |-
      A file stays as it is: it was edited since it was installed, or it cannot be stripped. A version that
      `--keep` would prune stays while one of its programs is running.
  - code: broken-dependent
    text: |-
      Another bundle in the prefix loads now, and would not after this upgrade, rollback or uninstall.
      Upgrade or uninstall that bundle first. With `--force` the change is made, and this is a warning.
  - code: other-prefix
    text: |-
      No prefix was named, so the files go to `/usr/local`, but the build was configured for another prefix.
      Name that one with `--prefix` to put the files where `make install` would.
