recipes:
  - name: mkl
    reason: MKL loads its interface, threading and CPU layers from its own directory
    when: [libmkl_rt.so*, libmkl_core.so*]
    parts:
      - name: layers
        from: "{here}"
        only: libmkl_*.so.*
        # The cluster libraries are linked, never loaded.
        skip: [libmkl_blacs_*, libmkl_scalapack_*, libmkl_cdft_*, libmkl_sycl*, libmkl_rt.*]
        keep_position: true
        group: true
        extra: libiomp5.so
