# The packages of Arch Linux that hold the libraries which a bundle leaves to its
# target. The parts of glibc need no entry. The table is model-labelled, and was
# not checked against an Arch system.

- {package: musl, names: [libc.so, libc.musl-*.so.1, ld-musl-*.so.1]}
- {package: gcc-libs, names: [libstdc++.so.6, libgcc_s.so.1, libgomp.so.1]}
- {package: nvidia-utils, names: [libcuda.so*, libnvcuvid.so*, libnvidia-*, libnvoptix.so*]}
- {package: hsa-rocr, names: [libhsa-runtime64.so*]}
- {package: cuda, names: [libcudart.so.*, libcublas*.so.*, libnvrtc.so.*, libcufft.so.*, libcurand.so.*, libcusolver.so.*, libcusparse.so.*, libnvJitLink.so.*]}
- {package: nccl, names: [libnccl.so.2]}
- {package: libglvnd, names: [libGL.so.1, libEGL.so.1, libGLX.so.0, libOpenGL.so.0, libGLESv2.so.2, libGLdispatch.so.0]}
- {package: vulkan-icd-loader, names: [libvulkan.so.1]}
- {package: mesa, names: [libgbm.so.1]}
- {package: libva, names: [libva.so.2, libva-*.so.2]}
- {package: libvdpau, names: [libvdpau.so.1]}
- {package: ocl-icd, names: [libOpenCL.so.1]}
- {package: libdrm, names: [libdrm.so.2, libdrm_*.so.*]}
- {package: libx11, names: [libX11.so.6, libX11-xcb.so.1]}
- {package: libice, names: [libICE.so.6]}
- {package: libsm, names: [libSM.so.6]}
- {package: libxcb, names: [libxcb.so.1, "libxcb-dri[23].so.0"]}
- {package: wayland, names: [libwayland-*.so.*]}
- {package: alsa-lib, names: [libasound.so.2]}
- {package: jack, names: [libjack.so.0]}
- {package: libpipewire, names: [libpipewire-0.3.so.0]}
- {package: rdma-core, names: [libibverbs.so.1, librdmacm.so.1, "libmlx[45].so.1", libefa.so.1]}
- {package: libfabric, names: [libfabric.so.1]}
- {package: openmpi, names: [libmpi.so.40]}
- {package: pam, names: [libpam*.so.0]}
- {package: systemd-libs, names: [libsystemd.so.0, libudev.so.1]}
- {package: krb5, names: [libkrb5*.so.*, libgssapi_krb5.so.2, libk5crypto.so.3]}
- {package: libsasl, names: [libsasl2.so.*]}
- {package: libp11-kit, names: [libp11-kit.so.0]}
- {package: fontconfig, names: [libfontconfig.so.1]}
- {package: openssl, names: [libssl.so.3, libcrypto.so.3]}
- {package: zlib, names: [libz.so.1]}
