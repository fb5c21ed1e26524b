#include "tensor/pages.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace errbound::detail::tuned {

void map_pages(std::span<std::byte> whole, std::size_t first, std::size_t end) {
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  const auto boundary_from = [whole](std::size_t byte) {
    return byte + -reinterpret_cast<std::uintptr_t>(whole.data() + byte) % huge_page;
  };
  first = boundary_from(first);
  end = boundary_from(end);
  if (end > whole.size()) end = end < huge_page ? 0 : end - huge_page;
  if (first < end) madvise(&whole[first], end - first, MADV_POPULATE_WRITE);
}

}  // namespace errbound::detail::tuned
