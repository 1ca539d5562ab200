inputs: build
gpu: [sm_75, "gfx90a:xnack-"]
gpu_driver: 535.180
cpu: x86-64-v2
