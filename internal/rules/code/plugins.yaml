title: Plugins
order: 50
entries:
  - code: bad-plugin
    text: |-
      `dlopen` would refuse a plugin: it is no library, is marked `nodlopen`, has initial-exec TLS, or
      lacks a slice for its host's architecture.
  - code: plugin-host
    text: |-
      Modules use symbols of a program in the tree, and were checked in that program's scope.
  - code: unchecked-dlopen
    text: |-
      A file calls `dlopen`, and nothing says what it opens. That was not checked, and is not shipped.
      Name such libraries with `--plugin`.
