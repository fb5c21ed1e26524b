#pragma once

#include <cstddef>
#include <variant>

#include <errbound/verify/compare.hpp>
#include <errbound/verify/result.hpp>

namespace errbound::detail {

/// The elements of a result that outlives it, whichever type they have.
class Observations {
 public:
  ERRBOUND_LEAN explicit Observations(const Result& result) : size_(result.size()) {
    if (const auto* values = std::get_if<0>(&result.values())) singles_ = values->data();
    if (const auto* values = std::get_if<1>(&result.values())) doubles_ = values->data();
    if (const auto* values = std::get_if<2>(&result.values())) printed_ = values->data();
  }

  std::size_t size() const { return size_; }
  /// Null unless the result has that type.
  const float* singles() const { return singles_; }
  const double* doubles() const { return doubles_; }
  bool is_printed() const { return printed_ != nullptr; }

  Observed operator[](std::size_t index) const {
    if (is_printed()) return Observed(printed_[index]);
    return Observed(stored(index));
  }

  void prefetch(std::size_t index) const {
    if (singles_ != nullptr) __builtin_prefetch(singles_ + index);
    if (doubles_ != nullptr) __builtin_prefetch(doubles_ + index);
  }

  /// For a result that is not printed.
  ERRBOUND_LEAN Bits stored(std::size_t index) const {
    return singles_ != nullptr ? Bits(singles_[index]) : Bits(doubles_[index]);
  }

 private:
  std::size_t size_;
  const float* singles_ = nullptr;
  const double* doubles_ = nullptr;
  const Printed* printed_ = nullptr;
};

}  // namespace errbound::detail
