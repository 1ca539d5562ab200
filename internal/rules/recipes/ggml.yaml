recipes:
  - name: ggml
    reason: ggml looks for its backends beside the executable
    when: libggml.so*
    symbol: ggml_backend_load_all
    beside_program: true
    parts:
      - {name: backends, from: "{here}", only: libggml-*.so, skip: libggml-base.so, keep_position: true}
