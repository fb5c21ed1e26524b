#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <mutex>
#include <span>
#include <type_traits>
#include <vector>

namespace errbound::bulk {

inline constexpr std::size_t huge_page = std::size_t{1} << 21;

/// Has all threads map the pages, and asks for huge ones. One thread that meets them 4 KiB at a
/// time takes longer than most paths take to compute.
void prepare_pages(std::span<std::byte> memory);

/// Has all threads call `visit(first, end)` on the memory's pieces, roughly in order. A thread maps
/// its piece just before. The first exception is thrown on.
void visit_fresh_pieces(std::span<std::byte> memory, std::size_t piece,
                        const std::function<void(std::size_t, std::size_t)>& visit);

/// Empty, with room for `size` elements.
template <class T>
requires std::is_trivially_copyable_v<T> std::vector<T> large_room(std::size_t size) {
  std::vector<T> room;
  room.reserve(size);
  prepare_pages(std::as_writable_bytes(std::span(room.data(), size)));
  return room;
}

/// The cheapest way to a large output: each piece is mapped, initialised and filled while it is in
/// one thread's cache. `fill(first, piece)` gets `piece_size` elements, or the rest, and may run in
/// any thread and any floating-point modes. Pieces of about a huge page are best.
template <class T, std::invocable<std::size_t, std::span<T>> Fill>
requires std::is_trivially_copyable_v<T> std::vector<T> large_filled(std::size_t size,
                                                                     std::size_t piece_size,
                                                                     const Fill& fill) {
  std::vector<T> elements;
  elements.reserve(size);
  const std::span<T> room(elements.data(), size);
  std::mutex growing;
  const auto visit = [&](std::size_t first_byte, std::size_t end_byte) {
    const std::size_t first = first_byte / sizeof(T);
    const std::size_t end = end_byte / sizeof(T);
    {
      // Within its capacity a vector grows in place, so the other threads' pieces stay.
      const std::lock_guard lock(growing);
      if (elements.size() < end) elements.resize(end);
    }
    fill(first, room.subspan(first, end - first));
  };
  visit_fresh_pieces(std::as_writable_bytes(room), piece_size * sizeof(T), visit);
  return elements;
}

template <class T>
requires std::is_trivially_copyable_v<T> std::vector<T> large_vector(std::size_t size) {
  return large_filled<T>(size, std::max<std::size_t>(huge_page / sizeof(T), 1),
                         [](std::size_t, std::span<T>) {});
}

}  // namespace errbound::bulk
