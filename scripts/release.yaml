# How scripts/release packs the program itself.
schema: 1
name: binbundle
version: ${VERSION}
inputs: ${STAGE}/tree
maintainer: The bundle maintainers <bundle@example.org>
license: MIT
section: devel
description: |
  post-build packager, relocator and verifier
  Collects a build's binaries with their libraries, makes their search paths
  relative, verifies that every symbol resolves at the target, and writes
  tarballs, debs and rpms.
