#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/elements.hpp"

namespace errbound::detail {

/// A type in which a .npy file stores numbers.
template <class T>
concept BinaryNumber = std::integral<T> || std::floating_point<T>;

struct FileType {
  std::optional<Format> format;
  std::optional<int> integer_bits;
};

/// Narrow integers are kept in 64 bits and f16 as float, so that few instances serve them all.
template <BinaryNumber T>
class BinaryElements final : public Elements {
 public:
  BinaryElements(std::string origin, Shape shape, std::vector<T> values, FileType type)
      : origin_(std::move(origin)),
        shape_(std::move(shape)),
        values_(std::move(values)),
        type_(type) {}

  std::optional<Format> format() const override { return type_.format; }
  std::optional<int> integer_bits() const override { return type_.integer_bits; }

  Nearest nearest(std::size_t index) const override {
    const T x = values_[index];
    if constexpr (std::integral<T>) {
      // Each of the two parts is a double.
      const T low = x % 0x1'0000'0000;
      return nearest_sum(static_cast<double>(x - low), static_cast<double>(low));
    } else {
      return {x, 0};
    }
  }

  std::vector<double> doubles() const override { return {values_.begin(), values_.end()}; }

  std::optional<std::int64_t> whole(std::size_t index) const override {
    if constexpr (std::integral<T>) {
      if (!std::in_range<std::int64_t>(values_[index])) return std::nullopt;
      return static_cast<std::int64_t>(values_[index]);
    } else {
      return as_whole(values_[index]);
    }
  }

  Array::Result result() const override {
    if constexpr (std::integral<T>) {
      const std::lock_guard lock(mutex_);
      if (as_doubles_.empty()) as_doubles_ = doubles();
      return std::span<const double>(as_doubles_);
    } else {
      return std::span<const T>(values_);
    }
  }

  std::string describe(std::size_t index) const override {
    std::array<char, 32> value{};
    std::to_chars(value.data(), &value.back(), values_[index]);
    std::string position;
    std::size_t stride = values_.size();
    for (const std::size_t extent : shape_) {
      stride /= extent;
      position += (position.empty() ? "" : ", ") + std::to_string(index / stride % extent);
    }
    return origin_ + (shape_.empty() ? "" : ", element [" + position + "]") + ": " + value.data();
  }

 private:
  std::string origin_;
  Shape shape_;
  std::vector<T> values_;
  FileType type_;
  mutable std::mutex mutex_;
  mutable std::vector<double> as_doubles_;
};

}  // namespace errbound::detail
