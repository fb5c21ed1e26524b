#pragma once

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <memory>

#include <errbound/analysis/memory.hpp>

namespace errbound::detail::tuned {

/// Zeros on a cache line's boundary, with a line to spare at the end. Pages that are never written
/// take no memory.
template <std::floating_point F>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) {
    constexpr std::size_t line = 64;
    std::size_t bytes = size * sizeof(F) + 3 * line;
    void* start = std::calloc(bytes, 1);
    if (start == nullptr) throw OutOfMemory(bytes);
    memory_.reset(start);
    ask_for_huge_pages({static_cast<std::byte*>(start), bytes});
    data_ = static_cast<F*>(std::align(line, size * sizeof(F), start, bytes));
  }

  /// Allocates on the first call.
  F* ready(std::size_t size) {
    if (data_ == nullptr) *this = Buffer(size);
    return data_;
  }
  F* data() const { return data_; }
  F& operator[](std::size_t i) const { return data_[i]; }

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
  F* data_ = nullptr;
};

}  // namespace errbound::detail::tuned
