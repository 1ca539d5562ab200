title: Plugins
order: 50
entries:
  - code: bad-plugin
    text: |-
      `dlopen` would refuse a plugin: it is no library, is marked `nodlopen`, lacks a slice for its
      host's architecture, or has too much initial-exec TLS. glibc keeps about 1,664 bytes of that for all
      the plugins of a process and their libraries, and musl none. Plugins that fit one by one, but not
      together, are a warning.
  - code: plugin-host
    text: |-
      Modules use symbols of a program in the tree, and were checked in that program's scope.
  - code: unchecked-dlopen
    text: |-
      A file of your own calls `dlopen`, and nothing says what it opens. That was not checked, and is not
      shipped. A test that does real work names what is missed: see [testing.md](testing.md).
