#pragma once

// One thread that meets fresh memory 4 KiB at a time takes longer than most operations do.

#include <sys/mman.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include <errbound/analysis/memory.hpp>

#include "tensor/threads.hpp"

namespace errbound::detail::tuned {

/// Has the system back the huge pages that begin in a part of some memory. It is only advice.
inline void map_pages(std::span<std::byte> whole, std::size_t first, std::size_t end) {
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  const auto boundary_from = [whole](std::size_t byte) {
    return byte + -reinterpret_cast<std::uintptr_t>(whole.data() + byte) % huge_page;
  };
  first = boundary_from(first);
  end = boundary_from(end);
  if (end > whole.size()) end = end < huge_page ? 0 : end - huge_page;
  if (first < end) madvise(&whole[first], end - first, MADV_POPULATE_WRITE);
}

/// A vector whose pieces are mapped, initialised and filled while they are in one thread's cache.
template <std::semiregular V>
class Growing {
 public:
  Growing(std::vector<V>& elements, std::size_t size) : elements_(elements) {
    make_room(elements, size);
    room_ = {elements.data(), size};
  }

  /// Returns the start of the whole.
  V* ready(std::size_t first, std::size_t end) {
    map_pages(std::as_writable_bytes(room_), first * sizeof(V), end * sizeof(V));
    // Within its capacity a vector grows in place, so the other threads' pieces stay.
    const std::lock_guard lock(mutex_);
    if (elements_.size() < end) elements_.resize(end);
    return room_.data();
  }

 private:
  std::vector<V>& elements_;
  std::span<V> room_;
  std::mutex mutex_;
};

/// `fill(first, piece)` runs in any thread.
template <std::semiregular V, std::invocable<std::size_t, std::span<V>> Fill>
std::vector<V> large_filled(std::size_t size, const Fill& fill) {
  constexpr std::size_t piece = std::size_t{1} << 16;
  std::vector<V> elements;
  Growing growing(elements, size);
  in_shares(size, piece, [&](std::size_t first, std::size_t end) {
    fill(first, std::span(growing.ready(first, end) + first, end - first));
  });
  return elements;
}

template <std::semiregular V>
std::vector<V> large_vector(std::size_t size) {
  return large_filled<V>(size, [](std::size_t, std::span<V>) {});
}

}  // namespace errbound::detail::tuned
