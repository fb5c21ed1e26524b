#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/arithmetic/format.hpp>
#include <errbound/arithmetic/operation.hpp>
#include <errbound/arithmetic/rounding.hpp>
#include <errbound/attributes.hpp>

namespace errbound {

/// An error limit for arguments x whose magnitudes lie in [from, to]:
/// `ulps + ulps_per_unit |x|` units in the last place, plus `absolute`.
struct Limit {
  double ulps = 0;
  double ulps_per_unit = 0;
  double absolute = 0;
  double from = 0;
  double to = std::numeric_limits<double>::infinity();

  bool operator==(const Limit&) const = default;
};

/// What a platform promises of one operation. By default, nothing.
struct Accuracy {
  enum class Kind : std::uint8_t {
    from_exact,         ///< Ulps count from the real result, as in OpenCL.
    from_rounded,       ///< Ulps count from the correctly rounded result, as in CUDA and glibc.
    correctly_rounded,  ///< The limits are not used.
  };
  enum class Evidence : std::uint8_t { specified, modelled, measured };

  Kind kind = Kind::from_exact;
  /// The first limit whose range holds the argument applies. Beyond them all there is no limit.
  std::vector<Limit> limits;
  /// The platform may instead use the function's textbook formula; see `derivable`.
  bool may_be_derived = false;
  Evidence evidence = Evidence::specified;
  std::string source;

  bool operator==(const Accuracy&) const = default;
};

/// The functions whose formulas the rules know.
inline constexpr auto derivable = [] {
  using enum Operation;
  return std::array{expm1, log1p, exp10, log10, tan,  sinh, cosh,
                    tanh,  asinh, acosh, atanh, cbrt, pow,  atan2};
}();

constexpr std::string_view name(Accuracy::Evidence evidence) {
  constexpr std::array<std::string_view, 3> names{"specified", "modelled", "measured"};
  return names[static_cast<std::size_t>(evidence)];
}

/// What a result beyond the largest number becomes.
enum class Overflow : std::uint8_t {
  infinite,  ///< Infinity, or NaN in a format without one.
  saturate,  ///< The largest number.
  either,
};

/// What a platform does in one format.
class FormatProfile {
 public:
  /// Subnormal operands and results may become zero.
  bool may_flush = false;
  /// Operations may round toward zero, whatever the profile's rounding is.
  bool may_truncate = false;
  /// Conversions to and from the format never flush, even if operations may.
  bool conversions_keep_subnormals = false;
  /// Conversions to the format may round toward zero.
  bool conversions_may_truncate = false;
  /// Tensor cores may read a subnormal factor of this format as zero.
  bool cores_may_flush = false;
  /// A `dot` in f32 whose factors have this format may round its additions to odd, or either way.
  bool dots_may_round_to_odd = false;
  Overflow overflow = Overflow::infinite;

  Accuracy& operator[](Operation operation) {
    return accuracy_[static_cast<std::size_t>(operation)];
  }
  const Accuracy& operator[](Operation operation) const {
    return accuracy_[static_cast<std::size_t>(operation)];
  }

  bool operator==(const FormatProfile&) const = default;

 private:
  std::array<Accuracy, operations.size()> accuracy_;
};

/// A unit that adds a block of exact products to an accumulator at once. It cuts each of them
/// below the largest exponent among them, adds them exactly, and cuts the sum.
struct TensorCore {
  int terms = 4;           ///< The products in one block.
  int blocks = 1;          ///< Among which one instruction spreads its products, however few.
  int fraction_bits = 23;  ///< Kept below the largest exponent.
  int result_bits = 24;    ///< Significant bits of the block's sum.
  int factor_bits = 24;    ///< It takes formats of at most so many significant bits; f32 as TF32.
  bool truncates = true;   ///< It cuts toward zero. Otherwise each cut may go either way.
  Accuracy::Evidence evidence = Accuracy::Evidence::modelled;
  std::string source;

  bool operator==(const TensorCore&) const = default;
};

/// What a platform may do. Every profile allows fusing, wider intermediates, and x (1 / y) in
/// place of x / y.
class Profile {
 public:
  std::string name;
  std::string summary;
  Rounding rounding = Rounding::nearest;
  /// The limits of math functions hold under every rounding, and not only to nearest.
  bool limits_hold_in_any_rounding = false;
  /// The compiler may assume that no NaN or infinity occurs. Where one does, anything may follow.
  bool assumes_finite = false;
  /// The compiler may regroup products and apply identities. The bound covers only those for pow.
  bool rewrites_formulas = false;
  /// A `dot` may run on any of these, or on none.
  std::vector<TensorCore> tensor_cores;

  FormatProfile& operator[](Format format) { return formats_[static_cast<std::size_t>(format)]; }
  const FormatProfile& operator[](Format format) const {
    return formats_[static_cast<std::size_t>(format)];
  }

  bool operator==(const Profile&) const = default;

 private:
  std::array<FormatProfile, formats.size()> formats_;
};

/// The built-in profiles.
ERRBOUND_API const std::vector<Profile>& profiles();

/// A copy of a built-in profile. Throws Error, listing the known names, for any other name.
ERRBOUND_API Profile profile(std::string_view name = "portable");

}  // namespace errbound
