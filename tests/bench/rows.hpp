#pragma once

// The built-in kernels' rows, each with its way from C++, its way in the program, and its peer.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <errbound/arithmetic/arithmetic.hpp>
#include <errbound/arithmetic/packed.hpp>
#include <errbound/io/array.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::bench {

/// The same values, as each contender would have them.
struct Operand {
  template <class F>
  std::span<const F> stored() const {
    return std::get<std::span<const F>>(array.as_result());
  }
  std::size_t extent(std::size_t axis) const { return array.shape()[axis]; }

  std::string name;  ///< Empty if only the peer takes it.
  Array array;
  std::vector<double> doubles;
  std::vector<BFloat16> halves;  ///< If that is the format.
};

using Operands = std::vector<Operand>;

inline constexpr float norm_eps = 1e-5F;
inline constexpr float penalty = 0.01F;
inline constexpr std::size_t stencil_steps = 100;

/// What a user writes in C++.
namespace from_cpp {

struct Call {
  const Operands& operands;
  Arithmetic arithmetic;
  bool with_band;
};

Tolerance dot(const Call& call);
Tolerance sum(const Call& call);
Tolerance gemm(const Call& call);
Tolerance conv(const Call& call);
Tolerance softmax(const Call& call);
Tolerance layernorm(const Call& call);
Tolerance scan(const Call& call);
Tolerance gradient(const Call& call);
Tolerance stencil(const Call& call);
Tolerance attention(const Call& call);

}  // namespace from_cpp

/// The same computations in f64, with threads and vectors. Like numpy, they allocate their results.
namespace peers {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would be cleared
using Doubles = std::unique_ptr<double[]>;

/// Rows that go through vectors have a multiple of so many elements.
inline constexpr std::size_t row_unit = 16;

/// This one is in f32.
Doubles sdot(const Operands& operands);
Doubles gemm(const Operands& operands);
/// For filters of 3 by 3, with a padding of 1.
Doubles conv(const Operands& operands);
Doubles softmax(const Operands& operands);
Doubles layernorm(const Operands& operands);
Doubles scan(const Operands& operands);
Doubles gradient(const Operands& operands);
/// For a window of 3 by 3 whose corners are 0.
Doubles stencil(const Operands& operands);
Doubles attention(const Operands& operands);

}  // namespace peers

/// A kernel with its inputs.
struct Problem {
  std::string kernel;
  std::string size;
  Operands operands;
  Tolerance (*from_cpp)(const from_cpp::Call&);
  peers::Doubles (*peer)(const Operands&);
  std::vector<std::string> numbers{};
  /// What a peer in f32 may be off by.
  double peer_error = 0;
};

struct Row {
  /// The work is `scale` times that of the table.
  Problem problem(double scale) const { return make(scale, format); }
  Tolerance from_cpp(const Problem& problem) const;
  Tolerance in_program(const Problem& problem) const;

  std::string name;
  Problem (*make)(double scale, Format format);
  bool with_band;
  Format format = Format::f32;
  std::string profile = "portable";
  std::optional<std::string> operand{};
};

const std::vector<Row>& rows();

}  // namespace errbound::bench
