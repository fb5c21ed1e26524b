#include <errbound/analysis/memory.hpp>

#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <new>
#include <utility>

namespace errbound::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{1} << 21;
constexpr std::size_t least_large_block = std::size_t{1} << 17;
constexpr std::size_t most_kept_bytes = std::size_t{1} << 27;
/// Enough for a user's struct of vectors.
constexpr std::align_val_t small_alignment{64};

std::size_t in_huge_pages(std::size_t bytes) {
  return (bytes + huge_page - 1) / huge_page * huge_page;
}

void free_large(std::byte* block) { ::operator delete (block, std::align_val_t{huge_page}); }

/// The latest blocks that were returned.
class KeptBlocks {
 public:
  std::byte* take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    for (std::span<std::byte>& block : blocks_) {
      if (block.size() == bytes) return std::exchange(block, {}).data();
    }
    return nullptr;
  }

  void keep(std::span<std::byte> returned) {
    if (returned.size() > most_kept_bytes) return free_large(returned.data());
    const std::lock_guard lock(mutex_);
    std::size_t total = 0;
    // Each moves back by one place, as far as the first gap.
    for (std::span<std::byte>& block : blocks_) {
      if (!returned.empty()) std::swap(block, returned);
      total += block.size();
      if (total > most_kept_bytes) free_large(std::exchange(block, {}).data());
    }
    free_large(returned.data());
  }

 private:
  std::mutex mutex_;
  std::array<std::span<std::byte>, 16> blocks_{};
};

constinit KeptBlocks kept_blocks;

}  // namespace

void ask_for_huge_pages([[maybe_unused]] std::span<std::byte> memory) {
#ifdef MADV_HUGEPAGE
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory.data()) % huge_page;
  if (memory.size() < skipped + huge_page) return;
  // It is only advice, so a refusal changes nothing.
  madvise(memory.data() + skipped, (memory.size() - skipped) / huge_page * huge_page,
          MADV_HUGEPAGE);
#endif
}

std::byte* take_scratch(std::size_t bytes) {
  if (bytes < least_large_block) {
    return static_cast<std::byte*>(::operator new(bytes, small_alignment));
  }
  bytes = in_huge_pages(bytes);
  if (std::byte* known = kept_blocks.take(bytes)) return known;
  auto* block =
      static_cast<std::byte*>(::operator new (bytes, std::align_val_t{huge_page}, std::nothrow));
  if (block == nullptr) throw OutOfMemory(bytes);
  ask_for_huge_pages({block, bytes});
  return block;
}

void return_scratch(std::byte* block, std::size_t bytes) noexcept {
  if (bytes < least_large_block) return ::operator delete(block, small_alignment);
  kept_blocks.keep({block, in_huge_pages(bytes)});
}

}  // namespace errbound::detail
