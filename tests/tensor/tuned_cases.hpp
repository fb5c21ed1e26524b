#pragma once

// One tensor operation on random operands, in its tuned form or as its twin.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <errbound/analysis/analyze.hpp>

#include "tensor/lines.hpp"

namespace errbound::test::operations {

// clang-format off
#define ERRBOUND_TESTED_OPERATIONS(X)                                                             \
  X(add) X(chain) X(multiply) X(square) X(divide) X(function) X(extremes) X(choose) X(store)      \
  X(whole) X(power) X(moves) X(scatter) X(sum) X(dot) X(cumsum) X(matmul) X(matmul_start) X(gemm) \
  X(conv) X(pool) X(stencil) X(softmax) X(log_softmax) X(layer_norm) X(rms_norm) X(attention)     \
  X(layers)
// clang-format on

#define ERRBOUND_ENUMERATOR(name) name,
enum class Tested : std::uint8_t { ERRBOUND_TESTED_OPERATIONS(ERRBOUND_ENUMERATOR) };
#undef ERRBOUND_ENUMERATOR
#define ERRBOUND_NAME(name) #name,
inline constexpr std::array tested_names{ERRBOUND_TESTED_OPERATIONS(ERRBOUND_NAME)};
#undef ERRBOUND_NAME

struct Trial {
  Tested operation{};
  Arithmetic arithmetic{};
  detail::Formats formats{};
  std::size_t rows = 1;
  std::size_t length = 1;
  /// Each is rows by length.
  std::array<std::vector<double>, 3> operands{};
  std::uint64_t variant = 0;  ///< Its bits choose the operation's options.
  bool is_inexact = false;    ///< The operands have met a product first.
  std::string kinds{};

  Tolerance tuned(bool with_band = false) const;
  Tolerance twin(bool with_band = false) const;
  /// The twin with ends in MPFR.
  Tolerance precise() const;
  /// A real run of the twin in the host's floats or doubles.
  std::vector<double> on_host() const;
  std::string text() const;
};

/// The data are of the first so many kinds. Unless the arithmetic is free, the host can run it.
Trial random_trial(lines::Random& random, Tested operation, int kinds, bool is_free);

}  // namespace errbound::test::operations
