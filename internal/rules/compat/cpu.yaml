# What names say about a file's use of the processor.

# Libraries of which a program picks one that the processor runs.
variant_files:
  - libggml-cpu-* # ggml scores each, and loads the best
  - '*[\-_.]avx*' # MKL, FAISS and others
  - '*[\-_.]sse[34]*'
  - '*[\-_.]sve[\-_.2]*'
  - '*[\-_.]x86[\-_]64[\-_]v[234]*'
  - libmkl_*
# What glibc had before glibc-hwcaps.
variant_dirs: [haswell, xeon_phi, avx512_1]

# Symbols through which code asks what the processor has, without CPUID of its own.
processor_checks:
  - getauxval # not __getauxval, which libgcc calls in any arm64 file that has atomics
  - __cpu_model # __builtin_cpu_supports
  - __aarch64_cpu_features
  - __x86_get_cpu_features # <sys/platform/x86.h>
  - __x86_get_cpu_feature_leaf
  - av_get_cpu_flags # FFmpeg
  - qt_cpu_features
  - _qt_cpu_features
  - cpuinfo_isa # PyTorch's cpuinfo
  - OPENSSL_ia32cap_P
  - OPENSSL_armcap_P
  - SDL_HasAVX
  - SDL_HasAVX2
  - SDL_HasAVX512F
  - _ZN2cv20checkHardwareSupportEi # OpenCV
  - _ZN3hwy16SupportedTargetsEv # Highway
  - _ZN3hwy15GetChosenTargetEv

# In a static program, glibc's functions have names that C reserves, or these.
# They are those with CPUID in Debian 12's libc.a, and two of other releases.
libc_functions: [update_active, get_common_indices, get_extended_indices, get_common_cache_info,
  handle_amd, handle_intel, handle_zhaoxin, intel_check_word, handle_hygon, init_cpu_features]
