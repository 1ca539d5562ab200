recipes:
  - name: ucx
    reason: UCX looks for its transports in ucx/ beside libucs
    when: libucs.so*
    parts:
      - {name: transports, from: "{here}/ucx", only: lib*.so*, keep_position: true}
