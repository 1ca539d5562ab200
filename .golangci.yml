version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      locale: ""
      ignore-rules: [rela] # ELF's relocations with addends
  exclusions:
    rules:
      # A deferred Close is only ever used on something opened for reading.
      - linters: [errcheck]
        source: 'defer .*\.Close\(\)'

formatters:
  enable:
    - gofmt
