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
      A file stays as it is: it was edited since it was installed, or it cannot be stripped.
