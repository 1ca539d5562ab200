title: Deliveries
order: 65
entries:
  - code: unmet-dependency
    text: |-
      A package depends on another that the target has in the wrong version, most often one that is too
      old. The package manager would refuse it. Pack with `--target`, so that the computed dependencies
      follow that system, or build on a system that is no newer.
  - code: package-conflict
    text: |-
      A package cannot be installed beside another, which is on the target or was named with it; or it
      takes the place of one that others depend on. It is a warning where dpkg would go ahead, and leave
      those others broken.
  - code: replaced-package
    text: |-
      Installing a package removes another from the target, as its relations ask. It is a warning if
      that one is essential.
  - code: unchecked-package
    text: |-
      No target has a package database of this package's format, so its relations and paths were not
      judged. Its programs and libraries were. Name a target that uses the format.
  - code: skipped-file
    text: |-
      A file was not checked. As a note: it holds no binary, such as a list of checksums, or it is an
      archive or a damaged binary among a tree's data. As a warning: it could not be opened. As an error:
      it is a damaged program, library or archive that was meant to be used.
  - code: unread-payload
    text: |-
      A file carries programs in a form that `bundle` does not read, such as an AppImage, a disk image or
      a self-extracting script, so nothing can be said of them. Unpack it, and verify the directory.
