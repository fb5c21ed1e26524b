#pragma once

// Four doubles at a time, in the compiler's own vector types. Only call these functions, and those
// marked ERRBOUND_VECTORS, if `are_available`.

#include <cstddef>
#include <cstdint>
#include <cstring>

// Not AVX-512: it would let the compiler fuse operations that it does not fuse elsewhere.
#ifdef __x86_64__
#define ERRBOUND_VECTORS __attribute__((target("avx2")))
#else
#define ERRBOUND_VECTORS
#endif

#define ERRBOUND_LANES ERRBOUND_VECTORS __attribute__((always_inline)) inline

namespace errbound::detail {

/// The elements that are measured together.
inline constexpr std::size_t block_length = 128;

namespace lanes {

inline bool are_available() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2");
#elif defined(__AARCH64EL__)
  return true;
#else
  return false;
#endif
}

inline constexpr std::size_t count = 4;
inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

using Doubles = double __attribute__((vector_size(32)));
using Words = std::uint64_t __attribute__((vector_size(32)));

ERRBOUND_LANES Words bits(Doubles x) { return reinterpret_cast<Words>(x); }
ERRBOUND_LANES Doubles from_bits(Words x) { return reinterpret_cast<Doubles>(x); }

template <class T>
ERRBOUND_LANES Doubles load(const T* from) {
  Doubles x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

template <class T>
ERRBOUND_LANES void store(Doubles x, T* to) {
  std::memcpy(to, &x, sizeof x);
}

/// The lanes of `b` count from 4.
template <int First, int Second, int Third, int Fourth>
ERRBOUND_LANES Doubles shuffled(Doubles a, Doubles b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, First, Second, Third, Fourth);
#else
  return __builtin_shuffle(a, b, Words{First, Second, Third, Fourth});
#endif
}

// A mask has all bits set in the lanes where its condition holds, so subtracting it counts them.
ERRBOUND_LANES Words less(Doubles a, Doubles b) { return reinterpret_cast<Words>(a < b); }
ERRBOUND_LANES Words less(Words a, Words b) { return reinterpret_cast<Words>(a < b); }
ERRBOUND_LANES Doubles only(Words mask, Doubles x) { return from_bits(mask & bits(x)); }

ERRBOUND_LANES Doubles larger(Doubles a, Doubles b) { return a > b ? a : b; }
ERRBOUND_LANES Doubles smaller(Doubles a, Doubles b) { return a < b ? a : b; }
ERRBOUND_LANES Doubles magnitude(Doubles x) { return from_bits(bits(x) & ~sign_bit); }

ERRBOUND_LANES bool any(Words x) { return (x[0] | x[1] | x[2] | x[3]) != 0; }
ERRBOUND_LANES std::uint64_t total(Words x) { return x[0] + x[1] + x[2] + x[3]; }
ERRBOUND_LANES double total(Doubles x) { return x[0] + x[1] + (x[2] + x[3]); }
ERRBOUND_LANES double largest(Doubles x) {
  x = larger(x, shuffled<2, 3, 0, 1>(x, x));
  return x[0] > x[1] ? x[0] : x[1];
}

/// Fetches what lies `bytes` ahead into the L2 cache. An address beyond the array does no harm.
template <class T>
ERRBOUND_LANES void prefetch(const T* from, std::size_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not pass the end of its array
  __builtin_prefetch(reinterpret_cast<const T*>(reinterpret_cast<std::uintptr_t>(from) + bytes), 0,
                     2);
}

}  // namespace lanes
}  // namespace errbound::detail
