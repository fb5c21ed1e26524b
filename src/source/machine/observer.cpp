#include "source/machine/observer.hpp"

#include <fmt/format.h>

#include "source/machine/stop.hpp"

namespace errbound::source {
namespace {

bool is_atomic(AccessKind kind) { return kind >= AccessKind::atomic; }

std::string_view verb_of(AccessKind kind) {
  return is_read(kind) ? "reads" : is_atomic(kind) ? "updates" : "writes";
}

}  // namespace

std::string describe_thread(Language language, const Launch& launch, std::uint64_t group,
                            std::uint32_t thread) {
  const auto place = [&launch](const Extents& all, std::uint64_t number) {
    if (all[1] == 1 && all[2] == 1) return std::to_string(number);
    const Extents own = Launch::coordinates(all, number);
    return fmt::format("({})", fmt::join(std::span(own).first(launch.axes), ", "));
  };
  const bool is_cuda = language == Language::cuda;
  return fmt::format("{} {} of {} {}", is_cuda ? "thread" : "work-item", place(launch.size, thread),
                     is_cuda ? "block" : "group", place(launch.groups, group));
}

void Observer::watch(Block& block, std::size_t part_size, bool may_race) {
  Watched& own = watched_.emplace_back();
  own.may_race = may_race && Launch::total(launch_.groups) * Launch::total(launch_.size) > 1;
  if (own.may_race) own.pages.resize(block.pages.size());
  if (part_size > 0) {
    const std::size_t parts = block.size / part_size + 1;
    own.footprint = std::make_shared<Footprint>(Footprint{
        std::countr_zero(part_size), std::vector<Location>(parts), std::vector<Location>(parts)});
  }
  block.watched = static_cast<int>(watched_.size() - 1);
}

void Observer::forget(const Block& block) {
  for (Page& page : watched_[block.watched].pages) page.cells.clear();
}

void Observer::begin_group(std::uint64_t number) {
  groups_.push_back({number});
  threads_.assign(Launch::total(launch_.size), {});
  time_ = barrier_time_ = 1;
}

void Observer::synchronise(std::uint32_t first, std::uint32_t lanes) {
  ++time_;
  std::array<std::uint32_t, 32> known{};
  for (std::uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
    const Thread& own = threads_[first + std::countr_zero(rest)];
    for (std::size_t i = 0; i < known.size(); ++i)
      known[i] = std::max(known[i], own.synchronised[i]);
    known[std::countr_zero(rest)] = time_;
  }
  for (std::uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
    threads_[first + std::countr_zero(rest)].synchronised = known;
  }
}

void Observer::pass_atomic(bool is_used) {
  Thread& thread = threads_[thread_];
  thread.published = groups_.back().published = ++time_;
  if (is_used) thread.has_acquired = groups_.back().has_acquired = sees_schedule_ = true;
}

bool Observer::is_ordered(const Access& earlier) const {
  if (earlier.time == 0) return true;
  if (earlier.group + 1 != groups_.size()) return false;
  return earlier.thread == thread_ || earlier.time < barrier_time_ ||
         (earlier.thread / 32 == thread_ / 32 &&
          earlier.time < threads_[thread_].synchronised[earlier.thread % 32]);
}

bool Observer::races(const Access& earlier, const Access& now, const Reach& reach) {
  if (is_ordered(earlier)) return false;
  const AccessKind least = std::min(earlier.kind, now.kind);
  const AccessKind most = std::max(earlier.kind, now.kind);
  if (is_read(most) || (is_read(least) && most == AccessKind::same_write)) return false;
  const bool is_idiom =
      is_read(least) && is_atomic(most) &&
      (least == AccessKind::volatile_read || most == AccessKind::repeatable_atomic);
  if (is_atomic(least) || is_idiom) {
    sees_schedule_ = sees_schedule_ || earlier.kind != now.kind;
    return false;
  }
  // An atomic may have handed the data over.
  const bool is_near = earlier.group + 1 == groups_.size();
  const bool is_handed_over =
      is_near ? threads_[thread_].has_acquired && threads_[earlier.thread].published > earlier.time
              : groups_.back().has_acquired && groups_[earlier.group].published > earlier.time;
  may_reorder_ = may_reorder_ || is_handed_over;
  if (is_handed_over) return false;
  const Access& first = is_read(earlier.kind) ? earlier : now;
  const Access& second = is_read(earlier.kind) ? now : earlier;
  if (is_read(least) && racing_reads_.contains(first.location)) return true;
  const auto who = [this](const Access& own) {
    return describe_thread(program_.language, launch_, groups_[own.group].number, own.thread);
  };
  std::string text =
      fmt::format("a race: {} {} {}, which {} {} at {}, {}", who(first), verb_of(first.kind),
                  describe_element(*reach.block, static_cast<std::int64_t>(reach.offset)),
                  who(second), verb_of(second.kind), program_.describe(second.location),
                  is_near ? "with no barrier between" : "and nothing orders the two");
  if (!is_read(least)) fault(text, now.location);
  racing_reads_[first.location] = std::move(text);
  return true;
}

bool Observer::update(Cell& cell, const Access& now, const Reach& reach) {
  bool has_raced = false;
  if (now.kind != AccessKind::same_write) {
    has_raced = races(cell.write, now, reach);
    races(cell.same_write, now, reach);
  }
  for (const Access& other : cell.atomics) has_raced |= races(other, now, reach);
  for (const Access& other : cell.reads) {
    if (!is_read(now.kind)) races(other, now, reach);
  }
  if (now.kind == AccessKind::write) {
    cell.write = now;
  } else if (now.kind != AccessKind::same_write) {
    std::array<Access, 2>& own = is_read(now.kind) ? cell.reads : cell.atomics;
    own[is_ordered(own[0]) ? 0 : 1] = now;
  } else if (is_ordered(cell.write)) {
    cell.same_write = now;
  } else {
    // Whichever came first, this work-item now reads these bits.
    cell.same_write = std::exchange(cell.write, now);
    std::swap(cell.write.kind, cell.same_write.kind);
  }
  return has_raced && is_read(now.kind);
}

std::vector<Reach> Observer::look_for_race(Watched& own, const Reach& reach, AccessKind kind,
                                           Location location, const WrittenBytes& written) {
  if (is_atomic(kind) && between_groups_ == 0 && own.footprint) between_groups_ = location;
  Access now{time_, static_cast<std::uint32_t>(groups_.size() - 1),
             static_cast<std::uint16_t>(thread_), kind, location};
  const int shift = std::countr_zero(reach.offset | reach.size | 8);
  std::vector<Reach> raced;
  for (std::size_t offset = reach.offset; offset < reach.offset + reach.size;) {
    Page& page = own.pages[offset / Block::page_size];
    if (page.cells.empty()) {
      page.shift = shift;
      page.cells.resize(Block::page_size >> shift);
    } else if (page.shift > shift) {
      std::vector<Cell> finer(Block::page_size >> shift);
      for (std::size_t i = 0; i < finer.size(); ++i)
        finer[i] = page.cells[i >> (page.shift - shift)];
      page = {shift, std::move(finer)};
    }
    const std::size_t end = offset + (std::size_t{1} << page.shift);
    // Writes may overlap in part, so each cell is judged by itself.
    if (kind == AccessKind::write) now.kind = AccessKind::same_write;
    for (std::size_t i = offset; i < end && now.kind == AccessKind::same_write; ++i) {
      const Byte byte = written(i - reach.offset);
      if (byte.bits != reach.block->bytes[i] || byte.mark != reach.block->mark_at(i))
        now.kind = kind;
    }
    const Reach part{reach.block, offset, end - offset};
    if (update(page.cells[offset % Block::page_size >> page.shift], now, part))
      raced.push_back(part);
    offset = end;
  }
  return raced;
}

}  // namespace errbound::source
