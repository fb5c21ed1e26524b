#pragma once

// Outputs of up to some thousand elements beside results for them, from the ordinary to the odd.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include <errbound/verify/result.hpp>
#include <errbound/verify/tolerance.hpp>

#include "property/random.hpp"

namespace errbound::test {

class RandomOutput {
 public:
  RandomOutput(property::Random& random, std::string name) : random_(random) {
    output_.name = std::move(name);
    output_.format = random.pick(
        {Format::f32, Format::f32, Format::f32, Format::f16, Format::bf16, Format::e4m3});
    const auto rows = random.pick<std::size_t>({1, 2, 8, 16, 33, 70});
    const std::size_t columns = random.coin() ? 64 : 1 + random.below(100);
    output_.shape = random.coin() ? Shape{rows, columns} : Shape{rows * columns};
    add_bounds();
    if (random.coin()) add_bands();
    add_values();
    if (random.chance(0.4)) plant_bug();
    if (random.chance(0.3)) add_special_values();
  }

  const Output& output() const { return output_; }

  /// As floats, doubles or text.
  Result result() const {
    if (kind_ == Kind::doubles) return std::vector(values_);
    if (kind_ == Kind::singles) return std::vector<float>(values_.begin(), values_.end());
    std::vector<Printed> printed;
    for (const double& value : values_) printed.push_back({value, value - blur_, value + blur_});
    return {std::move(printed)};
  }

 private:
  enum class Kind : std::uint8_t { singles, doubles, printed };

  double around_zero() { return 2 * random_.fraction() - 1; }
  /// Coarse ones give many ties.
  double positive(std::size_t index) {
    switch (pattern_) {
      case 0:
        return 1;
      case 1:
        return 1 + static_cast<double>(index) / 1024;
      case 2:
        return static_cast<double>(1 + random_.below(3));
      default:
        return 0.5 + random_.fraction();
    }
  }

  double stored(double value) const {
    if (!is_rounded_) return value;
    if (output_.format == Format::f16) return static_cast<double>(Float16(value));
    if (output_.format == Format::bf16) return static_cast<double>(BFloat16(value));
    if (output_.format == Format::e4m3) return static_cast<double>(Float8E4M3(value));
    return kind_ == Kind::singles ? static_cast<float>(value) : value;
  }

  void add_bounds() {
    if (kind_ == Kind::doubles && random_.chance(0.3)) {
      scale_ = std::ldexp(1, random_.pick({-1060, -700, -305, 299, 460, 512, 1000}));
    }
    const double size = random_.pick({0.0, 1.0, 1.0, 1.0}) * scale_;
    const double exact = random_.pick({0.0, 0.0, 0.1, 0.97, 1.0});
    const std::size_t count = random_.chance(0.15) ? 1 : output_.size();
    for (std::size_t i = 0; i < count; ++i) {
      const double reference = size * (pattern_ < 3 ? positive(i) : around_zero());
      const double up = width_ * scale_ * positive(i);
      const double down = random_.chance(0.9) ? up : up / 2;
      output_.bounds.push_back({reference, reference - down, reference + up});
      if (!random_.chance(exact)) continue;
      const double only = stored(reference);
      output_.bounds.back() = {random_.chance(0.999) ? only : reference, only, only};
    }
  }

  void add_bands() {
    const double spread = width_ * scale_ * random_.pick({0.0, 0.02, 0.05, 0.05, 1.0});
    const double slack = width_ * scale_ * random_.pick({0.0, 0.01, 0.25});
    output_.typical = {{}, 6, random_.pick({1.0, 3.0})};
    for (std::size_t i = 0; i < output_.bounds.size(); ++i) {
      output_.typical.elements.push_back({random_.chance(0.99) ? spread * positive(i) : 0, slack});
    }
  }

  void add_values() {
    const double error = width_ * scale_ * random_.pick({0.0, 0.005, 0.005, 0.05, 0.2});
    for (std::size_t i = 0; i < output_.size(); ++i) {
      const Bound& bound = output_[i];
      const double own = error * (pattern_ < 3 ? random_.sign() : around_zero());
      values_.push_back(detail::is_exact(bound) ? bound.lo : stored(bound.reference + own));
    }
    if (random_.chance(0.2)) values_[random_.below(values_.size())] += error / 1024;
    if (random_.chance(0.2)) {
      const std::size_t i = random_.below(values_.size());
      values_[i] = random_.coin() ? output_[i].lo : output_[i].hi;
    }
  }

  void plant_bug() {
    const std::size_t size = values_.size();
    const std::size_t first = random_.coin() ? 0 : random_.below(size);
    const std::size_t last = random_.coin() ? size : first + 1 + random_.below(size - first);
    const auto step = random_.pick<std::size_t>({1, 1, 1, 7, 64, 100'000});
    const std::size_t bug = random_.below(7);
    const auto shift = random_.pick<std::size_t>({1, 3, size - 2, output_.shape.back()});
    const std::size_t rows = output_.shape.front();
    const std::vector<double> right = values_;
    for (std::size_t i = first; i < last; i += step) {
      if (bug == 0) values_[i] = 0;
      if (bug == 1) values_[i] = 7 * scale_;
      if (bug == 2) values_[i] *= -1;
      if (bug == 3) values_[i] *= 1 + 8 * width_;
      if (bug == 4) values_[i] += 4 * width_ * scale_;
      if (bug == 5) values_[i] = right[(i + shift) % size];
      if (bug == 6) values_[i] = right[i % rows * (size / rows) + i / rows];
    }
  }

  /// By their bits, since the test also runs under fast math.
  void make_special(double& value) {
    const auto bits = random_.pick<std::uint64_t>({0x7ff8ULL << 48, 0xfff8ULL << 48, 0x7ffULL << 52,
                                                   0xfffULL << 52, 0x7feULL << 52, 0xffeULL << 52,
                                                   1ULL << 63, 1, 0});
    std::memcpy(&value, &bits, sizeof value);
  }

  void add_special_values() {
    for (auto left = random_.pick<std::size_t>({1, 1, 3, 200}); left > 0; --left) {
      Bound& bound = output_.bounds[random_.below(output_.bounds.size())];
      const std::size_t part = random_.below(6);
      if (part == 0) make_special(bound.reference);
      if (part == 1) make_special(bound.lo);
      if (part == 2) make_special(bound.hi);
      if (part == 3) bound.may_be_nan = true;
      if (part == 4) make_special(values_[random_.below(values_.size())]);
      if (part == 5 && !output_.typical.empty()) {
        std::vector<Band>& bands = output_.typical.elements;
        detail::Bits::infinity().store(bands[random_.below(bands.size())].spread);
      }
    }
  }

  property::Random& random_;
  Kind kind_ =
      random_.pick({Kind::singles, Kind::singles, Kind::doubles, Kind::doubles, Kind::printed});
  std::size_t pattern_ = random_.below(6);
  bool is_rounded_ = random_.chance(0.9);
  double scale_ = random_.pick({1.0, 1.0, 0x1p-14, 300.0});
  double width_ = random_.pick({0x1p-12, 0x1p-6, 0.125, 0.125, 0.5});
  double blur_ = scale_ * random_.pick({0.0, 1e-5, 1.0});
  Output output_;
  std::vector<double> values_;
};

}  // namespace errbound::test
