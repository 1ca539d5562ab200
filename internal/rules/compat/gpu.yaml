# Which GPUs and drivers run which code. Each table names its source.
#
# The rules that use them, in gpu.go, are from NVIDIA's "CUDA C++ Programming
# Guide" (Binary Compatibility, PTX Compatibility) and from Clang's "Clang Offload
# Bundler" (Compatibility Rules for Target ID).

# The first release of CUDA with each version of PTX, and its driver's branch.
# Source: NVIDIA, "PTX ISA", Release Notes, table "PTX Release History". For CUDA
# 9.1, 10.0 and 11.0 the toolkit's release notes give a later branch for Linux.
releases:
  - {cuda: "9.0", ptx: "6.0", driver: 384}
  - {cuda: "9.1", ptx: "6.1", driver: 390}
  - {cuda: "9.2", ptx: "6.2", driver: 396}
  - {cuda: "10.0", ptx: "6.3", driver: 410}
  - {cuda: "10.1", ptx: "6.4", driver: 418}
  - {cuda: "10.2", ptx: "6.5", driver: 440}
  - {cuda: "11.0", ptx: "7.0", driver: 450}
  - {cuda: "11.1", ptx: "7.1", driver: 455}
  - {cuda: "11.2", ptx: "7.2", driver: 460}
  - {cuda: "11.3", ptx: "7.3", driver: 465}
  - {cuda: "11.4", ptx: "7.4", driver: 470}
  - {cuda: "11.5", ptx: "7.5", driver: 495}
  - {cuda: "11.6", ptx: "7.6", driver: 510}
  - {cuda: "11.7", ptx: "7.7", driver: 515}
  - {cuda: "11.8", ptx: "7.8", driver: 520}
  - {cuda: "12.0", ptx: "8.0", driver: 525}
  - {cuda: "12.1", ptx: "8.1", driver: 530}
  - {cuda: "12.2", ptx: "8.2", driver: 535}
  - {cuda: "12.3", ptx: "8.3", driver: 545}
  - {cuda: "12.4", ptx: "8.4", driver: 550}
  - {cuda: "12.5", ptx: "8.5", driver: 555}
  - {cuda: "12.7", ptx: "8.6", driver: 565}
  - {cuda: "12.8", ptx: "8.7", driver: 570}
  - {cuda: "12.9", ptx: "8.8", driver: 575}
  - {cuda: "13.0", ptx: "9.0", driver: 580}
  - {cuda: "13.1", ptx: "9.1", driver: 590}
  - {cuda: "13.2", ptx: "9.2", driver: 595}
  - {cuda: "13.3", ptx: "9.3", driver: 610}
  - {cuda: "13.4", ptx: "9.4", driver: 615}

# From this release on, compiled code runs on the first driver of its toolkit's
# major version. Source: NVIDIA, "CUDA Compatibility", Minor Version Compatibility.
minor_compatibility: "11.0"

# The first driver that unpacks zstd, which nvcc's --compress-mode selects.
# Source: nvcc's manual, as quoted in github.com/ml-explore/mlx/pull/2407; Ollama
# requires the same branch for it in github.com/ollama/ollama/pull/16895.
zstd_driver: 550

# NVIDIA's GPUs, with the ranges of their chips' PCI device IDs. A Tegra runs only
# cubins for exactly its own architecture. Source of the ranges: pci.ids.
gpus:
  - {sm: 50, pci: [[0x1340, 0x13bf], [0x1740, 0x17bf]]} # GM107, GM108
  - {sm: 52, pci: [[0x13c0, 0x143f], [0x1600, 0x167f], [0x17c0, 0x17ff]]} # GM20x
  - {sm: 53, tegra: true}
  - {sm: 60, pci: [[0x15c0, 0x15ff], [0x1700, 0x173f]]} # GP100
  - {sm: 61, pci: [[0x1b00, 0x1d7f]]} # GP102 to GP108
  - {sm: 62, tegra: true}
  - {sm: 70, pci: [[0x1d80, 0x1dff]]} # GV100
  - {sm: 72, tegra: true}
  - {sm: 75, pci: [[0x1e00, 0x1fff], [0x2180, 0x21ff]]} # TU10x, TU11x
  - {sm: 80, pci: [[0x2080, 0x20ff]]} # GA100
  - {sm: 86, pci: [[0x2200, 0x227f], [0x2400, 0x25ff]]} # GA102 to GA107
  - {sm: 87, tegra: true}
  - {sm: 89, pci: [[0x2680, 0x28ff]]} # AD10x
  - {sm: 90, pci: [[0x2300, 0x23ff]]} # GH100
  - {sm: 100, pci: [[0x2900, 0x29ff]]} # GB100, GB102
  - {sm: 101, tegra: true}
  - {sm: 103, pci: [[0x3180, 0x327f]]} # GB110, GB112
  - {sm: 110, tegra: true, pci: [[0x2b00, 0x2b7f]]} # GB10B
  - {sm: 120, pci: [[0x2b80, 0x2dff], [0x2f00, 0x2f7f]]} # GB202 to GB207
  - {sm: 121, pci: [[0x2e00, 0x2e7f]]} # GB20B

# The processors that run the code of each of AMD's generic targets.
# Source: LLVM, "User Guide for AMDGPU Backend", Generic Processors.
generic:
  gfx9-generic: [gfx900, gfx902, gfx904, gfx906, gfx909, gfx90c]
  gfx9-4-generic: [gfx940, gfx941, gfx942, gfx950]
  gfx10-1-generic: [gfx1010, gfx1011, gfx1012, gfx1013]
  gfx10-3-generic: [gfx1030, gfx1031, gfx1032, gfx1033, gfx1034, gfx1035, gfx1036]
  gfx11-generic: [gfx1100, gfx1101, gfx1102, gfx1103, gfx1150, gfx1151, gfx1152, gfx1153]
  gfx12-generic: [gfx1200, gfx1201]

# The vendors' own libraries, by name without ".so". They hold kernels for single
# generations, and choose among them: cuobjdump shows that for libcublasLt. Through
# them, a program may also use a GPU without having any code for it.
libraries:
  NVIDIA: [libcuda, libcudart, "libcublas*", "libcudnn*", "libcufft*", libcurand, "libcusolver*", "libcusparse*",
    "libcutensor*", libnccl, "libnpp*", "libnvjpeg*", "libnvrtc*", libnvJitLink, "libnvinfer*", "libnvidia-*"]
  AMD: [libamdhip64, libhsa-runtime64, "libhiprtc*", "libhipblas*", librocblas, librocfft, librocrand, librocsolver,
    librocsparse, librccl, libMIOpen]

# Libraries that share private symbols, and so work only with each other's release.
# Source: nm shows libcublas importing cublasLt_for_cublas_*, in CUDA 12.0 and 12.9.
together:
  - [libcublas, libcublasLt]
