#pragma once

// Every variable, buffer and allocation is a block of its own, so that no access leaves one unseen.

#include <cstring>
#include <map>
#include <string_view>
#include <vector>

#include "source/encoding.hpp"
#include "source/machine/value.hpp"

namespace errbound::source {

struct Block {
  enum class Origin : std::uint8_t { fixed, stack, heap };
  static constexpr std::size_t page_size = 1024;

  Address start = 0;  ///< 0 once it is freed.
  std::size_t size = 0;
  std::vector<std::byte> bytes;
  /// One for each byte. An empty page has `fill` throughout.
  std::vector<std::vector<Mark>> pages;
  Mark fill;
  std::string_view name;
  Origin origin = Origin::fixed;
  std::uint8_t generation = 0;
  int watched = -1;              ///< Its number for an Observer.
  std::size_t element_size = 1;  ///< For messages.
  std::uint64_t serial = 0;

  const Mark& mark_at(std::size_t offset) const {
    const std::vector<Mark>& page = pages[offset / page_size];
    return page.empty() ? fill : page[offset % page_size];
  }
};

/// Some bytes of a block, which holds them.
struct Reach {
  Block* block;
  std::size_t offset;
  std::size_t size;
};

class Memory {
 public:
  /// The bytes that were written, each with what it held before.
  using Changes = std::map<Address, Byte>;

  Memory() : blocks_(1) {}

  /// Its bytes are zeros.
  Address allocate(std::size_t size, Mark fill, std::string_view name, Block::Origin origin);
  /// Throws Stop unless such a block starts there.
  Block& to_free(Address start, Block::Origin origin);
  void free(Address start, Block::Origin origin);
  /// It holds nothing but this again.
  static void reset(Block& block, std::size_t size, Mark fill);

  Block& block_of(Address address) { return blocks_[index_of(address)]; }

  /// Throws Stop unless one block holds all the bytes. `verb` is "reads" or "writes".
  ERRBOUND_INLINE Reach reach(Address address, std::size_t size, const char* verb) {
    const std::size_t index = index_of(address);
    if (index < blocks_.size()) [[likely]] {
      Block& block = blocks_[index];
      const std::size_t offset = address - block.start;
      if (offset < block.size && size <= block.size - offset) [[likely]]
        return {&block, offset, size};
    }
    refuse_access(address, size, verb);
  }

  /// Of at most eight bytes.
  ERRBOUND_INLINE static Value load(const Reach& from) {
    const std::size_t place = from.offset % Block::page_size;
    if (place + from.size > Block::page_size) [[unlikely]]
      return load_bytes(from);
    const std::vector<Mark>& page = from.block->pages[from.offset / Block::page_size];
    const Mark& first = page.empty() ? from.block->fill : page[place];
    if (!page.empty()) {
      bool is_whole =
          !first.has_node() || (first.position() == 0 && first.node()->size == from.size);
      for (unsigned i = 1; i < from.size; ++i) is_whole &= page[place + i].is_byte_of(first, i);
      if (!is_whole) [[unlikely]]
        return load_bytes(from);
    }
    return {bits_at(&from.block->bytes[from.offset], from.size), first};
  }

  void store(const Reach& to, const Value& x);
  void copy(const Reach& to, const Reach& from);
  void fill(const Reach& to, const Byte& byte);

  static Byte byte_at(const Block& block, std::size_t offset) {
    return {block.bytes[offset], block.mark_at(offset)};
  }

  struct Journal {
    Changes* changes = nullptr;
    std::uint64_t serial = 0;
  };
  /// From now on, writes to the blocks that exist are noted there. Returns the journal so far.
  Journal begin_journal(Changes& changes) { return std::exchange(journal_, {&changes, serials_}); }
  /// Puts the old bytes back. The journal's changes then hold the new ones.
  void undo(Journal outer);

 private:
  static std::size_t index_of(Address address) {
    return address >> offset_bits & mask_of(index_bits);
  }

  static std::uint64_t bits_at(const std::byte* first, std::size_t size) {
    const auto read = [first]<std::unsigned_integral Word>(Word word) {
      std::memcpy(&word, first, sizeof word);
      return word;
    };
    if (size == 4) return read(std::uint32_t{});
    if (size == 8) return read(std::uint64_t{});
    std::uint64_t bits = 0;
    std::memcpy(&bits, first, size);
    return bits;
  }

  static Value load_bytes(const Reach& from);
  void put(Block& block, std::size_t offset, Byte byte);
  [[noreturn]] void refuse_access(Address address, std::size_t size, const char* verb) const;

  std::vector<Block> blocks_;
  std::vector<std::size_t> free_blocks_;
  std::size_t dynamic_bytes_ = 0;
  std::uint64_t serials_ = 0;
  Journal journal_;
};

/// Such as "x[12]".
std::string describe_element(const Block& block, std::int64_t offset);

}  // namespace errbound::source
