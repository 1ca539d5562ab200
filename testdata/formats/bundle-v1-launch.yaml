schema: 1
portable: true
environment:
  DEMO_DATA: "{root}/share/demo"
  DEMO_EMPTY:
  PATH: {value: "{root}/bin", mode: prepend, programs: [demo, "libexec/*"]}
