# Libraries that by design do not stand on their own, and so are not judged to
# be broken when they are checked without the program that uses them.

- names: [libjvm.so]
  preloaded: true
  reason: Java's launcher chooses one of several virtual machines, and opens it before any other library

- names: [libfontmanager.so]
  takes: ["AWT*", "Java_sun_*", "AccelGlyphCache_*"]
  reason: Java first opens the one of its window system libraries that suits the display

- names: [libmkl_blacs_*, libmkl_cdft_core.so*, libmkl_scalapack_*]
  takes: ["*"]
  reason: the program also links its choice of MKL's other layers, and an MPI

- names: [libthread_db.so.1]
  takes: ["ps_*"]
  reason: the debugger that opens it defines how to read the process

- names: [libunwind-ptrace.so.*, libunwind-coredump.so.*]
  takes: ["_U*"]
  reason: the program also links the libunwind of the architecture that it examines

- names: [libompitrace.so.*]
  takes: ["PMPI_*", "MPI_*", "ompi_*"]
  reason: it is preloaded into a program that links Open MPI

- names: [libmca_common_*.so.*]
  takes: ["mca_*", "ompi_*", "opal_*"]
  reason: it is a helper of Open MPI's plugins, which are opened by libmpi
