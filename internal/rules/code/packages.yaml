title: Bundles and packages
order: 60
entries:
  - code: modified-file
    text: |-
      A file of a bundle is missing, or differs from the bundle's record. Config files may differ, and
      documentation may be missing.
  - code: broken-link
    text: |-
      A symbolic link leads nowhere on the target.
  - code: unsupported-compression
    text: |-
      The target's dpkg or rpm cannot read the package's compression. Pack with `--compression gzip`.
  - code: not-kept
    text: |-
      An artifact or an install cannot keep something that some files have, such as an owner in a zip or
      capabilities in a deb. `bundle plan -v` lists what each file had. It also names a version or a
      modulefile that an install removes.
  - code: not-done
    text: |-
      The job could not be done, and the exit status is 2. This code carries the error in a JSON report.
