#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <errbound/error.hpp>

#include "io/binary_array.hpp"
#include "io/elements.hpp"

namespace errbound::detail {

/// A type in which the numbers of a binary file are kept.
template <class T>
concept BinaryNumber = std::integral<T> || std::floating_point<T>;

/// Narrow integers are kept in 64 bits and narrow floats as float, so that few instances serve all.
template <BinaryNumber T>
class BinaryElements final : public Elements {
 public:
  BinaryElements(std::string origin, const BinaryLayout& layout, std::vector<T> values)
      : origin_(std::move(origin)),
        shape_(layout.shape),
        owned_(std::move(values)),
        values_(owned_),
        type_(layout.type),
        is_stated_(layout.is_stated) {}

  /// The mapping holds the values as T does, and is aligned for it.
  BinaryElements(std::string origin, const BinaryLayout& layout,
                 std::shared_ptr<const Mapping> mapping)
      : BinaryElements(std::move(origin), layout, std::vector<T>()) {
    mapping_ = std::move(mapping);
    values_ = {reinterpret_cast<const T*>(mapping_->bytes().data()), element_count(shape_)};
  }

  std::optional<Format> format() const override { return type_.format; }

  std::optional<int> integer_bits() const override {
    if (!type_.is_integer()) return std::nullopt;
    return static_cast<int>(8 * type_.size);
  }

  bool is_boolean() const override { return type_.kind == ElementType::Kind::boolean; }

  std::optional<ElementType> open_type() const override {
    const bool may_be_bits = type_.is_integer() || type_.kind == ElementType::Kind::bytes;
    if (!may_be_bits || is_stated_ || type_.size > 2) return std::nullopt;
    return type_;
  }

  std::vector<std::uint16_t> codes() const override {
    std::vector<std::uint16_t> all;
    if constexpr (std::integral<T>) {
      const T mask = type_.size == 1 ? 0xff : 0xffff;
      for (const T value : values_) all.push_back(static_cast<std::uint16_t>(value & mask));
    }
    return all;
  }

  void require_numbers() const override {
    if (type_.kind != ElementType::Kind::bytes) return;
    throw Error(origin_ + ": it holds raw bytes; name their format, by adding " +
                (type_.size == 1 ? ":e4m3 or :e5m2" : ":bf16 or :f16") + " to its name");
  }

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
    // As f32, its own rounding would count as the kernel's error.
    if (type_.is_widened()) {
      throw Error(origin_ + ": " + std::string(type_.name) +
                  " can be an input but not a result, since rounding to it is not modelled");
    }
    if constexpr (std::integral<T>) {
      const std::lock_guard lock(mutex_);
      if (as_doubles_.empty()) as_doubles_ = doubles();
      return std::span<const double>(as_doubles_);
    } else {
      return values_;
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
  std::vector<T> owned_;
  std::shared_ptr<const Mapping> mapping_;
  std::span<const T> values_;
  ElementType type_;
  bool is_stated_;
  mutable std::mutex mutex_;
  mutable std::vector<double> as_doubles_;
};

}  // namespace errbound::detail
