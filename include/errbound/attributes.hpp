#pragma once

#define ERRBOUND_API __attribute__((visibility("default")))

/// Marks a function that every user compiles anew, and whose copies would only cost them time.
#define ERRBOUND_LEAN __attribute__((noinline))

/// For the few functions whose calls would cost more than their work.
#ifdef __OPTIMIZE__
#define ERRBOUND_INLINE __attribute__((always_inline)) inline
#else
#define ERRBOUND_INLINE inline
#endif

/// Marks a function that nvcc compiles for both sides. Other compilers see nothing.
#ifdef __CUDACC__
#define ERRBOUND_HOST_DEVICE __host__ __device__
#else
#define ERRBOUND_HOST_DEVICE
#endif

// Stands before a host-and-device template some of whose instances call host code.
// Those instances never run on a device, so nvcc's warning about them is noise.
#ifdef __NVCC__
#define ERRBOUND_CALLS_HOST _Pragma("nv_exec_check_disable")
#else
#define ERRBOUND_CALLS_HOST
#endif

// Device code can call a function object only if it has a copy of its own.
#ifdef __CUDA_ARCH__
#define ERRBOUND_FUNCTION_OBJECT __device__ constexpr
#else
#define ERRBOUND_FUNCTION_OBJECT inline constexpr
#endif
