#include "bulk/memory.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <exception>

namespace errbound::bulk {
namespace {

/// The huge pages inside some memory. All calls are only advice, so a refusal changes nothing.
class HugePages {
 public:
  explicit HugePages(std::span<std::byte> memory)
      : skipped_(-reinterpret_cast<std::uintptr_t>(memory.data()) % huge_page) {
    if (memory.size() < skipped_ + 2 * huge_page) return;
    pages_ = memory.subspan(skipped_, (memory.size() - skipped_) / huge_page * huge_page);
#ifdef MADV_HUGEPAGE
    madvise(pages_.data(), pages_.size(), MADV_HUGEPAGE);
#endif
  }

  std::size_t count() const { return pages_.size() / huge_page; }

  /// How many of them begin before this byte of the memory.
  std::size_t count_before(std::size_t byte) const {
    return std::min(count(), (byte + huge_page - 1 - skipped_) / huge_page);
  }

  void map([[maybe_unused]] std::size_t page) const {
#ifdef MADV_POPULATE_WRITE
    madvise(&pages_[page * huge_page], huge_page, MADV_POPULATE_WRITE);
#endif
  }

 private:
  std::size_t skipped_;
  std::span<std::byte> pages_;
};

}  // namespace

void prepare_pages(std::span<std::byte> memory) {
  const HugePages pages(memory);
  const std::size_t count = pages.count();
#pragma omp parallel for schedule(static) if (count > 0)
  for (std::size_t page = 0; page < count; ++page) pages.map(page);
}

void visit_fresh_pieces(std::span<std::byte> memory, std::size_t piece,
                        const std::function<void(std::size_t, std::size_t)>& visit) {
  if (memory.empty()) return;
  const HugePages pages(memory);
  const std::size_t pieces = (memory.size() - 1) / piece + 1;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) if (pieces > 1)
  for (std::size_t index = 0; index < pieces; ++index) {
    const std::size_t first = index * piece;
    const std::size_t end = std::min(first + piece, memory.size());
    for (std::size_t page = pages.count_before(first); page < pages.count_before(end); ++page) {
      pages.map(page);
    }
    try {
      visit(first, end);
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace errbound::bulk
