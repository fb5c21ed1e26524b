#include "bulk/memory.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace errbound::bulk {

void prepare_pages([[maybe_unused]] std::span<std::byte> memory) {
#if defined(MADV_HUGEPAGE) && defined(MADV_POPULATE_WRITE)
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory.data()) % huge_page;
  if (memory.size() < skipped + 2 * huge_page) return;
  std::byte* const first = memory.data() + skipped;
  const std::size_t pages = (memory.size() - skipped) / huge_page;
  // Both are only advice, so a refusal changes nothing.
  madvise(first, pages * huge_page, MADV_HUGEPAGE);
#pragma omp parallel for schedule(static)
  for (std::size_t page = 0; page < pages; ++page) {
    madvise(first + page * huge_page, huge_page, MADV_POPULATE_WRITE);
  }
#endif
}

}  // namespace errbound::bulk
