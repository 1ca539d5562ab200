# A manifest of schema 1 with every key. Later releases must still read it.
schema: 1
name: demo
version: 1.10

inputs:
  - build/bin
  - "build/lib/*.so"
exclude: ["*-test"]
layout: collect
private_libs: true
from_install: true
strip: true
split_debug: true

vendor: [libgomp.so.1]
self_contained: true
external:
  - libcudart.so.12 >=12.4, <13
  - name: libcublas.so.12
    version: "^12.4"
    optional: true
    deb: libcublas-12-4
    rpm: libcublas
external_path: [/usr/local/cuda/lib64]
library_path: [deps/lib]
sysroot: sysroot
plugins: ["libdemo-*.so"]
plugin_host: demo
allow_undefined: ["hook_*"]
targets: ["debian:12", host]
strict: true
accept:
  - {code: unknown-license, file: "lib/demo/*", reason: our own code}

formats: [tar.zst, deb, rpm]
output: out
prefix: /opt/demo
compression: zstd
sbom: true

release: "2"
epoch: "1"
maintainer: Démo maintainers <demo@example.org>
description: |
  A demonstration.
  It has a second line.
license: MIT
homepage: https://example.org/demo
section: utils
priority: optional
depends: ["bash (>= 5)"]
recommends: [less]
suggests: [gdb]
conflicts: [demo-legacy]
replaces: [demo-old]
provides: [demo-tool]
scripts:
  preinstall: scripts/preinstall
  postinstall: scripts/postinstall
  preremove: scripts/preremove
  postremove: scripts/postremove
contents:
  - src: demo.conf
    dst: /etc/demo.conf
    type: config|noreplace
    packager: deb
    file_info:
      mode: 0640
      owner: root
      group: adm
overrides:
  deb:
    depends: [dash]
  rpm:
    recommends: []
    scripts:
      postinstall: scripts/rpm-postinstall
deb:
  breaks: ["demo-data (<< 1.10)"]
  predepends: [dpkg]
  signature:
    key_file: keys/deb.asc
    key_id: "0123456789ABCDEF"
rpm:
  summary: A demonstration
  group: Applications
  vendor: Example
  packager: Example builds
  signature:
    key_file: keys/rpm.asc
