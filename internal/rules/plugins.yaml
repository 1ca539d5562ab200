# Libraries that are loaded by a computed name, so that no NEEDED entry leads to
# them. Without them a program starts, and silently lacks features.

- name: ggml
  reason: ggml looks for its backends beside the executable
  loaders: [libggml.so*]
  symbol: ggml_backend_load_all
  beside: program
  files: [libggml-*.so]
  skip: [libggml-base.so]

- name: UCX
  reason: UCX looks for its transports in ucx/ beside libucs
  loaders: [libucs.so*]
  dir: ucx
  files: [lib*.so*]

- name: MKL
  reason: MKL loads its interface, threading and CPU layers from its own directory
  loaders: [libmkl_rt.so*, libmkl_core.so*]
  files: [libmkl_*.so.*]
  # The cluster libraries are linked, never loaded.
  skip: [libmkl_blacs_*, libmkl_scalapack_*, libmkl_cdft_*, libmkl_sycl*, libmkl_rt.*]
  group: true
  extra: [libiomp5.so]

- name: NVRTC
  reason: NVRTC loads its built-in headers as a library
  loaders: [libnvrtc.so*]
  files: [libnvrtc-builtins.so.*]
