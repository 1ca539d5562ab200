schema: 1
force_rpath: true
