# What bundle knows about particular libraries. The first entry that matches a
# soname applies. "deb" names the Debian and Ubuntu package that holds it.

- kind: libc
  reason: part of glibc, whose pieces only work with the target's own loader
  deb: libc6
  names:
    - ld-linux*.so.*
    - ld64.so.[12]
    - libc.so.6
    - libm.so.6
    - libmvec.so.1
    - libdl.so.2
    - libpthread.so.0
    - librt.so.1
    - libutil.so.1
    - libresolv.so.2
    - libanl.so.1
    - libnsl.so.1
    - libBrokenLocale.so.1
    - libthread_db.so.1
    - libc_malloc_debug.so.0
    - libnss_compat.so.2
    - libnss_db.so.2
    - libnss_dns.so.2
    - libnss_files.so.2
    - libnss_hesiod.so.2

- kind: libc
  reason: musl, which is also the loader
  deb: musl
  names: [libc.so, libc.musl-*.so.1, ld-musl-*.so.1]

- kind: driver
  reason: part of the NVIDIA driver, and tied to its kernel module
  symbols: ["cu[A-Z]*"]
  names: [libcuda.so, libcuda.so.*]

- kind: driver
  reason: part of the NVIDIA driver, and tied to its kernel module
  symbols: ["cuvid*"]
  names: [libnvcuvid.so*]

- kind: driver
  reason: part of the NVIDIA driver, and tied to its kernel module
  symbols: ["nvml*"]
  names: [libnvidia-ml.so*]

- kind: driver
  reason: part of the NVIDIA driver, and tied to its kernel module
  names: [libnvidia-*, libnvoptix.so*, libcudadebugger.so*, libGLX_nvidia.so*, libEGL_nvidia.so*]

- kind: driver
  reason: ROCm's interface to the amdgpu kernel module, which it has to match
  symbols: ["hsa_*", "hsaKmt*"]
  names: [libhsa-runtime64.so*, libhsakmt.so*]

- kind: driver
  reason: ROCm's view of the amdgpu kernel module, which it has to match
  symbols: ["rsmi_*", "amdsmi_*"]
  names: [librocm_smi64.so*, libamd_smi.so*]

- kind: driver
  reason: the user side of the gdrdrv kernel module, which it has to match
  symbols: ["gdr_*"]
  names: [libgdrapi.so*]

- kind: runtime
  reason: the system's C++ runtime; an older private copy would break the host's drivers
  deb: libstdc++6
  names: [libstdc++.so.6]

- kind: runtime
  reason: the system's GCC runtime; an older private copy would break the host's drivers
  deb: libgcc-s1
  names: [libgcc_s.so.1]

- {kind: host, names: [libGL.so.1], deb: libgl1, reason: &gl "it loads the host's graphics driver"}
- {kind: host, names: [libEGL.so.1], deb: libegl1, reason: *gl}
- {kind: host, names: [libGLX.so.0], deb: libglx0, reason: *gl}
- {kind: host, names: [libOpenGL.so.0], deb: libopengl0, reason: *gl}
- {kind: host, names: [libGLESv1_CM.so.1], deb: libgles1, reason: *gl}
- {kind: host, names: [libGLESv2.so.2], deb: libgles2, reason: *gl}
- {kind: host, names: [libGLdispatch.so.0], deb: libglvnd0, reason: *gl}
- {kind: host, names: [libvulkan.so.1], deb: libvulkan1, reason: *gl}
- {kind: host, names: [libgbm.so.1], deb: libgbm1, reason: *gl}
- {kind: host, names: [libva.so.2], deb: libva2, reason: *gl}
- {kind: host, names: [libva-drm.so.2], deb: libva-drm2, reason: *gl}
- {kind: host, names: [libva-x11.so.2], deb: libva-x11-2, reason: *gl}
- {kind: host, names: [libvdpau.so.1], deb: libvdpau1, reason: *gl}
- {kind: host, names: [libOpenCL.so.1], deb: ocl-icd-libopencl1 | libopencl1, reason: "it loads the host's OpenCL drivers"}

- {kind: host, names: [libdrm.so.2], deb: libdrm2, reason: &shared "the host's graphics driver uses it too, and needs the host's version"}
- {kind: host, names: [libdrm_amdgpu.so.1], deb: libdrm-amdgpu1, reason: *shared}
- {kind: host, names: [libdrm_*.so.*], reason: *shared}
- {kind: host, names: [libglapi.so.0], deb: libglapi-mesa, reason: *shared}
- {kind: host, names: [libX11.so.6], deb: libx11-6, reason: *shared}
- {kind: host, names: [libX11-xcb.so.1], deb: libx11-xcb1, reason: *shared}
- {kind: host, names: [libICE.so.6], deb: libice6, reason: &session "it talks to the desktop's session manager, and shares libraries with the host's X11"}
- {kind: host, names: [libSM.so.6], deb: libsm6, reason: *session}
- {kind: host, names: [libxcb.so.1], deb: libxcb1, reason: *shared}
- {kind: host, names: [libxcb-dri2.so.0], deb: libxcb-dri2-0, reason: *shared}
- {kind: host, names: [libxcb-dri3.so.0], deb: libxcb-dri3-0, reason: *shared}
- {kind: host, names: [libwayland-client.so.0], deb: libwayland-client0, reason: *shared}
- {kind: host, names: [libwayland-server.so.0], deb: libwayland-server0, reason: *shared}
- {kind: host, names: [libwayland-egl.so.1], deb: libwayland-egl1, reason: *shared}

- {kind: host, names: [libasound.so.2], deb: libasound2, reason: "it loads the host's sound plugins and configuration"}
- {kind: host, names: [libjack.so.0], deb: libjack-jackd2-0 | libjack0, reason: &server "it must match the host's sound server"}
- {kind: host, names: [libpipewire-0.3.so.0], deb: libpipewire-0.3-0, reason: *server}

- {kind: host, names: [libibverbs.so.1], symbols: ["ibv_*", "_ibv_*", "verbs_*"], deb: libibverbs1, reason: &rdma "it must match the host's RDMA providers"}
- {kind: host, names: [librdmacm.so.1], symbols: ["rdma_*"], deb: librdmacm1, reason: *rdma}
- {kind: host, names: [libmlx4.so.1, libmlx5.so.1, libefa.so.1], deb: ibverbs-providers, reason: *rdma}
- {kind: host, names: [libfabric.so.1], deb: libfabric1, reason: *rdma, symbols: ["fi_*"]}

- {kind: host, names: [libpam.so.0, libpam_misc.so.0], deb: libpam0g, reason: "it loads the host's authentication modules, which need the host's version"}

# These also use the host's files or modules, but through interfaces that do not change with
# their version. Minimal systems lack them, so declaring them would stop programs from starting.
- {names: [libselinux.so.1], shipped: "it talks to the kernel and reads the host's policy, and not every distribution has it"}
- {names: [libudev.so.1], shipped: "it loads no modules and only reads the host's device database, and a host without systemd may lack it"}
- {names: [libsystemd.so.0], shipped: "it loads no modules and its protocols are stable, and a host without systemd lacks it"}
- {names: [libkrb5.so.3, libgssapi_krb5.so.2], shipped: "it works without modules, and negotiates a version with those that the host has"}
- {names: [libsasl2.so.*], shipped: "most programs link it without using it, and it checks the version of the host's mechanisms"}
- {names: [libp11-kit.so.0], shipped: "the host's modules that it loads have the standard PKCS#11 interface"}
- {names: [libfontconfig.so.1], shipped: "it loads no modules, and its recipe has it read the host's fonts and settings"}

- {names: [libmpi.so.*, libmpich.so.*], site: true, abi_numbered: true, reason: "on a cluster, MPI has to match the site's launcher and network"}

- {names: [libgomp.so*, libgomp-*, libomp.so*, libomp-*, libiomp5.so], family: OpenMP runtime, reason: "two of them each start a full set of threads, and LLVM's aborts"}

# NVIDIA's debs provide each soname as a virtual package, at the library's version.
- {names: [libcublas.so.*], symbols: ["cublas*"], deb: &soname SONAME, versioned: true, reason: &cuda "part of the CUDA toolkit"}
- {names: [libcublasLt.so.*], symbols: ["cublasLt*"], deb: *soname, versioned: true, reason: *cuda}
- {names: [libcudart.so.*], symbols: ["cuda*", "__cuda*"], deb: *soname, versioned: true, reason: *cuda}
- {names: [libnvrtc.so.*], symbols: ["nvrtc*"], deb: *soname, versioned: true, reason: *cuda}
- {names: [libcufft.so.*], symbols: ["cufft*"], deb: *soname, versioned: true, reason: *cuda}
- {names: [libcurand.so.*], symbols: ["curand*"], deb: *soname, versioned: true, reason: *cuda}
- {names: [libcusolver.so.*], symbols: ["cusolver*"], deb: *soname, versioned: true, reason: *cuda}
- {names: [libcusparse.so.*], symbols: ["cusparse*"], deb: *soname, versioned: true, reason: *cuda}
- {names: [libnvJitLink.so.*], symbols: ["nvJitLink*", "__nvJitLink*"], deb: *soname, versioned: true, reason: *cuda}
- {names: [libnccl.so.2], symbols: ["nccl*", "pnccl*"], deb: libnccl2, versioned: true, reason: "NVIDIA's collectives library"}

- names: [libpmix.so.*, libhwloc.so.*, libhdf5*.so.*, libnetcdf.so.*]
  abi_numbered: true
  reason: its file name counts changes of the interface, not releases
