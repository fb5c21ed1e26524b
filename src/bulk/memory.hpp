#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

namespace errbound::bulk {

/// Has all threads map the pages, and asks for huge ones. One thread that meets them 4 KiB at a
/// time takes longer than most paths take to compute.
void prepare_pages(std::span<std::byte> memory);

/// Empty, with room for `size` elements.
template <class T>
requires std::is_trivially_copyable_v<T> std::vector<T> large_room(std::size_t size) {
  std::vector<T> room;
  room.reserve(size);
  prepare_pages(std::as_writable_bytes(std::span(room.data(), size)));
  return room;
}

template <class T>
requires std::is_trivially_copyable_v<T> std::vector<T> large_vector(std::size_t size) {
  std::vector<T> elements = large_room<T>(size);
  elements.resize(size);
  return elements;
}

}  // namespace errbound::bulk
