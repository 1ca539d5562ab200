schema: 1
inputs: [stage]
formats: [oci, apk, archlinux]
external:
  - {name: libssl.so.3, apk: libssl3, archlinux: openssl}
overrides:
  apk: {depends: [busybox]}
  archlinux: {depends: [bash]}
image:
  base: base.tar
  entrypoint: [demo, --serve]
  command: [--port, "8080"]
  user: nobody
  workdir: /tmp
  environment: [MODE=fast]
  labels: [team=tools]
  ports: [8080/tcp]
packages:
  - dev
  - name: cuda
    files: [libdemo-cuda.so]
    description: The CUDA back end
    depends: [demo-data]
    recommends: [less]
    suggests: [gdb]
    conflicts: [demo-rocm]
    replaces: [demo-gpu]
    provides: [demo-backend]
    scripts: {postinstall: scripts/cuda-postinstall}
