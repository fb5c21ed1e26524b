#include "source/machine/memory.hpp"

#include <fmt/core.h>

#include "source/machine/stop.hpp"

namespace errbound::source {
namespace {

/// Of the code's own stack and heap.
constexpr std::size_t most_dynamic_bytes = std::size_t{1} << 32;

Mark* marks_from(Block& block, std::size_t offset) {
  std::vector<Mark>& page = block.pages[offset / Block::page_size];
  if (page.empty()) page.assign(std::min(Block::page_size, block.size), block.fill);
  return &page[offset % Block::page_size];
}

void set_byte(Block& block, std::size_t offset, Byte byte) {
  block.bytes[offset] = byte.bits;
  if (!(block.mark_at(offset) == byte.mark)) *marks_from(block, offset) = std::move(byte.mark);
}

bool is_all_plain(const Reach& part) {
  const auto first = part.block->pages.begin() + static_cast<long>(part.offset / Block::page_size);
  const auto pages = (part.offset % Block::page_size + part.size - 1) / Block::page_size + 1;
  return part.block->fill.is_plain() && std::all_of(first, first + static_cast<long>(pages),
                                                    [](const auto& own) { return own.empty(); });
}

}  // namespace

std::string describe_element(const Block& block, std::int64_t offset) {
  const std::string_view name = block.name.empty() ? "a temporary" : block.name;
  const auto each = static_cast<std::int64_t>(block.element_size);
  if (each == 1) return fmt::format("byte {} of {}", offset, name);
  return fmt::format("{}[{}]", name, (offset - (offset < 0 ? each - 1 : 0)) / each);
}

Address Memory::allocate(std::size_t size, Mark fill, std::string_view name, Block::Origin origin) {
  if (origin != Block::Origin::fixed) {
    if (size > most_dynamic_bytes - dynamic_bytes_) refuse("the code allocates more than 4 GiB");
    dynamic_bytes_ += size;
  }
  if (free_blocks_.empty()) {
    if (blocks_.size() > mask_of(index_bits))
      refuse("the code has over a million allocations at once");
    free_blocks_.push_back(blocks_.size());
    blocks_.emplace_back();
  }
  const std::size_t index = free_blocks_.back();
  free_blocks_.pop_back();
  Block& block = blocks_[index];
  block.start = (Address{block.generation} << index_bits | index) << offset_bits | first_offset;
  block.name = name;
  block.origin = origin;
  block.serial = ++serials_;
  reset(block, size, std::move(fill));
  return block.start;
}

void Memory::reset(Block& block, std::size_t size, Mark fill) {
  block.size = size;
  block.bytes.assign(size, {});
  block.pages.resize((size + Block::page_size - 1) / Block::page_size);
  for (std::vector<Mark>& page : block.pages) page.clear();
  block.fill = std::move(fill);
}

Block& Memory::to_free(Address start, Block::Origin origin) {
  const std::size_t index = index_of(start);
  if (index < blocks_.size() && blocks_[index].start == start &&
      blocks_[index].origin == Block::Origin::fixed) {
    refuse(fmt::format("freeing or replacing {}, which the code was given, is not modelled",
                       blocks_[index].name));
  }
  if (index >= blocks_.size() || blocks_[index].start != start || blocks_[index].origin != origin) {
    fault("frees what was not allocated, or is free already");
  }
  return blocks_[index];
}

void Memory::free(Address start, Block::Origin origin) {
  Block& block = to_free(start, origin);
  dynamic_bytes_ -= block.size;
  if (block.size > Block::page_size) {
    block.bytes = std::vector<std::byte>();
    block.pages.clear();
  }
  for (std::vector<Mark>& page : block.pages) page.clear();
  block.start = block.size = 0;
  ++block.generation;
  free_blocks_.push_back(index_of(start));
}

Value Memory::load_bytes(const Reach& from) {
  std::array<Byte, 8> bytes;
  for (std::size_t i = 0; i < from.size; ++i) bytes[i] = byte_at(*from.block, from.offset + i);
  return assembled(std::span(bytes).first(from.size));
}

// NOLINTNEXTLINE(readability-make-member-function-const): the block and the journal are its own
void Memory::put(Block& block, std::size_t offset, Byte byte) {
  if (block.serial <= journal_.serial) {
    journal_.changes->try_emplace(block.start + offset, byte_at(block, offset));
  }
  set_byte(block, offset, std::move(byte));
}

void Memory::store(const Reach& to, const Value& x) {
  Block& block = *to.block;
  const bool is_simple = x.mark.is_regular() || x.mark.is_rough();
  if (is_simple && block.serial > journal_.serial &&
      to.offset % Block::page_size + to.size <= Block::page_size) {
    std::memcpy(&block.bytes[to.offset], &x.bits, to.size);
    if (x.mark == block.fill && block.pages[to.offset / Block::page_size].empty()) return;
    Mark* const marks = marks_from(block, to.offset);
    for (unsigned i = 0; i < to.size; ++i) marks[i] = x.mark.at(i);
    return;
  }
  if (x.mark.is(Node::Kind::choice)) x.mark.node()->size = static_cast<std::uint8_t>(to.size);
  for (unsigned i = 0; i < to.size; ++i) put(block, to.offset + i, byte_of(x, i));
}

void Memory::copy(const Reach& to, const Reach& from) {
  if (to.block->serial > journal_.serial && is_all_plain(from) && is_all_plain(to)) {
    std::memmove(&to.block->bytes[to.offset], &from.block->bytes[from.offset], to.size);
    return;
  }
  for (std::size_t step = 0; step < to.size; ++step) {
    const std::size_t i = to.offset < from.offset ? step : to.size - 1 - step;
    put(*to.block, to.offset + i, byte_at(*from.block, from.offset + i));
  }
}

void Memory::fill(const Reach& to, const Byte& byte) {
  Block& block = *to.block;
  if (to.size == block.size && block.serial > journal_.serial && byte.mark.is_plain()) {
    reset(block, block.size, {});
    std::ranges::fill(block.bytes, byte.bits);
    return;
  }
  for (std::size_t i = 0; i < to.size; ++i) put(block, to.offset + i, byte);
}

void Memory::undo(Journal outer) {
  for (auto& [address, byte] : *journal_.changes) {
    Block& block = block_of(address);
    const std::size_t offset = address - block.start;
    set_byte(block, offset, std::exchange(byte, byte_at(block, offset)));
  }
  journal_ = outer;
}

void Memory::refuse_access(Address address, std::size_t size, const char* verb) const {
  const std::size_t index = index_of(address);
  if (address < Address{1} << offset_bits || address >= ~Address{0} << offset_bits) {
    fault(fmt::format("{} through a null pointer", verb));
  }
  if (index == 0 || index >= blocks_.size()) fault(fmt::format("{} far out of bounds", verb));
  const Block& block = blocks_[index];
  if ((address ^ block.start) >> offset_bits != 0) {
    fault(fmt::format("{} memory that was freed, or whose function has returned", verb));
  }
  auto offset = static_cast<std::int64_t>(address - block.start);
  if (offset >= 0) offset = std::max(offset, static_cast<std::int64_t>(block.size));
  const std::string extent = block.element_size == 1
                                 ? fmt::format("{} bytes", block.size)
                                 : fmt::format("{} elements", block.size / block.element_size);
  fault(fmt::format("{} {}, out of bounds: it has {}{}", verb, describe_element(block, offset),
                    extent, size > 64 ? fmt::format(", and the access {} bytes", size) : ""));
}

}  // namespace errbound::source
