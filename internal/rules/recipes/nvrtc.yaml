recipes:
  - name: nvrtc
    reason: NVRTC loads its built-in headers as a library
    when: libnvrtc.so*
    parts:
      - {name: builtins, from: "{here}", only: libnvrtc-builtins.so.*, keep_position: true}
