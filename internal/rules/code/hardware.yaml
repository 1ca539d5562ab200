title: GPUs and their drivers
order: 35
entries:
  - code: gpu-architecture
    text: |-
      A file has no code that runs on a GPU which you named or the target has. The program starts, and its
      first kernel fails with "no kernel image is available". Add the architecture to the build. It is a
      warning for an optional plugin, and where another GPU of the same machine would do.
  - code: gpu-driver
    text: |-
      NVIDIA's driver is older than the CUDA release needs, or than the PTX that it would have to compile.
      Upgrade the driver, or compile for that GPU so that no PTX is needed. It is a warning for an optional
      plugin and for code compressed with zstd, and a note if the driver is not known.
  - code: unchecked-hardware
    text: |-
      What a file needs of the hardware could not be judged: its GPU code is damaged or of an unknown form,
      or the GPU or the CUDA release is not known. As a note: the instructions of a system's own files were
      not scanned, which `--cpu` asks for.
