#pragma once

// A device that does the worst that its profile allows, or else the host's own float arithmetic.

#include <array>
#include <string_view>

#include "half/tensor_unit.hpp"

namespace half {

/// The limits in ulps from the real result that a profile must cover, as the vendors state them.
struct Promises {
  std::string_view profile;
  double exp = 0;
  double exp_per_unit = 0;
  double exp2 = 0;
  double divide = 0;
  double reciprocal = 0;
  double sqrt = 0;
  double rsqrt = 0;
  bool flushes = true;
  bool rounds_either_way = false;
};

inline constexpr Promises on_host{.profile = "portable", .flushes = false};
inline constexpr Promises on_opencl{"opencl", 3, 0, 3, 2.5, 2.5, 3, 2};
inline constexpr Promises on_cuda{"cuda", 2, 0, 2, 0, 0, 0, 2};
inline constexpr Promises on_fast_cuda{"cuda-fast", 2, 1.173, 2, 2, 1, 1, 2};
inline constexpr Promises on_tensor_cores{"tensor-core", 2, 0, 2, 0, 0, 0, 2};
inline constexpr Promises on_triton{"triton", 2, 1.173, 2, 2, 2, 1, 2};
inline constexpr Promises on_hip{"hip", 3, 0, 3, 0, 0, 1, 2};
inline constexpr Promises on_arm{"simd", 4, 0, 4, 0, 0, 1, 1};
inline constexpr Promises on_vulkan{"vulkan", 3, 2, 3, 2.5, 2.5, 4.5, 2, true, true};
inline constexpr std::array scalar_devices{on_host, on_opencl, on_cuda, on_fast_cuda, on_vulkan};

/// A platform whose dot products run on a unit for this format.
struct WithUnits {
  WithUnits(Random& random, Format input) : input_(input) {
    const std::size_t choice = random.below(input == Format::bf16 ? 5 : 4);
    promises = std::array{on_tensor_cores, on_tensor_cores, on_triton, on_hip, on_arm}[choice];
  }

  /// Only NVIDIA's take f32 without an operand format.
  bool takes_f32() const { return promises.profile != "hip" && promises.profile != "simd"; }

  const Unit& unit(Random& random) const {
    if (promises.profile == "simd") return bfdot;
    return takes_f32() ? any_unit(random, input_) : any_unit(random, input_, matrix_cores);
  }

  Promises promises;

 private:
  Format input_;
};

class Device {
 public:
  Device(const Promises& promises, Random& random, Format format = Format::f32)
      : promises_(promises),
        random_(&random),
        format_(format),
        native_(promises.exp == 0),
        flushes_(promises.flushes && format == Format::f32 && random.coin()),
        fuses_(random.coin()),
        lean_(random.between(-1, 1)) {}

  Random& random() const { return *random_; }
  Format format() const { return format_; }

  double add(double a, double b) const { return result(read(a) + read(b)); }
  double multiply(double a, double b) const { return result(read(a) * read(b)); }
  double fma(double a, double b, double c) const { return result(read(a) * read(b) + read(c)); }
  double multiply_add(double a, double b, double c) const {
    return fuses_ ? fma(a, b, c) : add(multiply(a, b), c);
  }
  double divide(double a, double b) const {
    if (fuses_) return multiply(a, pushed(1 / read(b), promises_.reciprocal));
    return pushed(read(a) / read(b), promises_.divide);
  }
  double sqrt(double x) const { return pushed(std::sqrt(read(x)), promises_.sqrt); }
  double rsqrt(double x) const { return pushed(1 / std::sqrt(read(x)), promises_.rsqrt); }

  double exp(double x) const {
    if (native_) return std::exp(static_cast<float>(x));
    const double ulps = promises_.exp + std::floor(promises_.exp_per_unit * std::fabs(x));
    return x == 0 ? 1 : pushed(std::exp(x), ulps);
  }
  double exp2(double x) const {
    if (native_) return std::exp2(static_cast<float>(x));
    return x == 0 ? 1 : pushed(std::exp2(x), promises_.exp2);
  }

  /// Every profile allows it one ulp.
  double log(double x) const { return pushed(std::log(x), native_ ? 0 : 1); }

  /// One after another, or in any tree.
  double sum(Values terms) const {
    const bool serial = random_->coin();
    if (serial) std::reverse(terms.begin(), terms.end());
    while (terms.size() > 1) {
      const double last = terms.back();
      terms.pop_back();
      double& other = serial ? terms.back() : terms[random_->below(terms.size())];
      other = add(other, last);
    }
    return terms.empty() ? 0 : terms[0];
  }

  /// From now on `dot` runs on this unit.
  void use(const Unit& unit) {
    unit_ = &unit;
    cut_ = unit.input == Format::tf32 ? random_->pick({Cut::away, Cut::zero}) : Cut::nearest;
  }

  double dot(std::span<const Factors> products, double c = 0) const {
    if (unit_ != nullptr) {
      return chain(*unit_, format_,
                   converted({products.begin(), products.end()}, unit_->input, cut_), c);
    }
    for (const Factors& x : products) c = multiply_add(x.a, x.b, c);
    return c;
  }

 private:
  double read(double x) const { return flushes_ && std::fabs(x) < 0x1p-126 ? 0 : x; }
  double result(double x) const {
    if (!promises_.rounds_either_way) return round_in(format_, read(x));
    return round_in(format_, read(x),
                    (lean_ != 0 ? lean_ : random_->sign()) > 0 ? Cut::up : Cut::down);
  }

  /// The farthest value within the limit.
  double pushed(double exact, double ulps) const {
    if (format_ != Format::f32 || ulps == 0 || exact == 0 || !std::isfinite(result(exact))) {
      return result(exact);
    }
    const int side = lean_ != 0 ? lean_ : random_->sign();
    // At a power of two the smaller gap counts.
    const double size = std::fabs(exact);
    const double limit = size + side * ulps * gap_at(format_, std::nextafter(size, 0.0));
    const double gap = gap_at(format_, limit);
    const double inside = gap * (side > 0 ? std::floor(limit / gap) : std::ceil(limit / gap));
    return result(std::copysign(std::max(inside, 0.0), exact));
  }

  Promises promises_;
  Random* random_;
  Format format_;
  bool native_;
  bool flushes_;
  bool fuses_;
  int lean_;
  const Unit* unit_ = nullptr;
  Cut cut_ = Cut::nearest;
};

}  // namespace half
