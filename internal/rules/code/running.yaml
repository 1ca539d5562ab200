title: Running
order: 77
entries:
  - code: embedded-path
    text: |-
      A shipped file names a path that its package or prefix has on the build host and the target lacks,
      or an own file names the old prefix or the build directory. The program loads, and may fail once it
      needs that path. Translations, documentation, debug information and optional configuration do not
      count. Ship the files and point a variable at them, or accept the warning if they are not needed.
      A test finds the variable: see [testing.md](testing.md).
  - code: test-failed
    text: |-
      A command of `--test`, `tests` or `bundle test` failed in the sandbox. The finding shows its output,
      the files that it looked for in vain and that the build host has, and the manifest lines that ship them.
