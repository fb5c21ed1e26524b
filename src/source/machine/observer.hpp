#pragma once

// Sees every access to the buffers and to shared memory: it finds races, and notes which lines
// touch each element.

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "source/machine/memory.hpp"

namespace errbound::source {

enum class AccessKind : std::uint8_t {
  read,
  volatile_read,  ///< It may be waiting for any atomic.
  write,
  same_write,  ///< It leaves the bits as they are. The observer tells it from a write.
  atomic,
  repeatable_atomic,  ///< A plain read before it is an idiom: if that is stale, nothing is lost.
};

inline bool is_read(AccessKind kind) { return kind <= AccessKind::volatile_read; }

/// What a write puts at each position of its reach.
using WrittenBytes = std::function<Byte(std::size_t)>;

/// The lines that first read and last wrote each part of a block; 0 for none.
struct Footprint {
  int shift = 0;  ///< A part has 2^shift bytes.
  std::vector<Location> readers{};
  std::vector<Location> writers{};

  Location reader(std::size_t offset) const { return readers[offset >> shift]; }
  Location writer(std::size_t offset) const { return writers[offset >> shift]; }
};

class Observer {
 public:
  Observer(const Program& program, const Launch& launch) : program_(program), launch_(launch) {}

  /// With a `part_size` of 0, it keeps no footprint of the block.
  void watch(Block& block, std::size_t part_size, bool may_race);
  /// Its memory is another group's from now on.
  void forget(const Block& block);

  void begin_group(std::uint64_t number);
  void enter(std::uint32_t thread) { thread_ = thread; }
  void pass_barrier() { barrier_time_ = ++time_; }
  /// Bit i of the mask is the thread `first` + i.
  void synchronise(std::uint32_t first, std::uint32_t lanes);
  /// After an atomic's access. If its result is used, it may be a lock or a ticket.
  void pass_atomic(bool is_used);

  /// Returns the parts of a read that race with an earlier write. Such a read is a fault only if
  /// something depends on it. Throws Stop at any other race. A write must not be made yet.
  std::vector<Reach> note(const Reach& reach, AccessKind kind, Location location,
                          const WrittenBytes& written) {
    Watched& own = watched_[reach.block->watched];
    if (own.footprint) {
      Footprint& print = *own.footprint;
      const std::size_t last = (reach.offset + reach.size - 1) >> print.shift;
      for (std::size_t i = reach.offset >> print.shift; i <= last; ++i) {
        if (!is_read(kind)) print.writers[i] = location;
        if (is_read(kind) && print.readers[i] == 0) print.readers[i] = location;
      }
    }
    if (!own.may_race) return {};
    return look_for_race(own, reach, kind, location, written);
  }

  std::shared_ptr<const Footprint> footprint(const Block& block) const {
    return watched_[block.watched].footprint;
  }

  /// The first race of each line that reads, in words.
  const std::map<Location, std::string>& racing_reads() const { return racing_reads_; }

  /// Whether atomics let the work-items see in which order they ran.
  bool sees_schedule() const { return sees_schedule_; }
  /// Whether that may decide the order of plain additions.
  bool may_reorder() const { return may_reorder_; }
  void note_ticket() { may_reorder_ = true; }
  /// The first line of an atomic on a buffer.
  Location shared_between_groups() const { return between_groups_; }

 private:
  struct Access {
    std::uint32_t time = 0;   ///< In its group; 0 for none.
    std::uint32_t group = 0;  ///< Counts those that have run.
    std::uint16_t thread = 0;
    AccessKind kind = AccessKind::read;
    Location location = 0;
  };
  /// Two of a kind are enough: a write is ordered after all if it is ordered after these, in all
  /// but rare cases, which are then missed.
  struct Cell {
    Access write;
    Access same_write;
    std::array<Access, 2> reads;
    std::array<Access, 2> atomics;
  };
  /// Its cells are as large as the smallest access so far.
  struct Page {
    int shift = 3;
    std::vector<Cell> cells;
  };
  struct Watched {
    std::shared_ptr<Footprint> footprint;
    bool may_race = false;
    std::vector<Page> pages{};
  };
  struct Thread {
    std::array<std::uint32_t, 32> synchronised{};  ///< When it last met each lane of its warp.
    std::uint32_t published = 0;
    bool has_acquired = false;
  };
  struct Group {
    std::uint64_t number = 0;
    std::uint32_t published = 0;
    bool has_acquired = false;
  };

  std::vector<Reach> look_for_race(Watched& own, const Reach& reach, AccessKind kind,
                                   Location location, const WrittenBytes& written);
  bool update(Cell& cell, const Access& now, const Reach& reach);
  bool is_ordered(const Access& earlier) const;
  bool races(const Access& earlier, const Access& now, const Reach& reach);

  const Program& program_;
  const Launch& launch_;
  std::vector<Watched> watched_;
  std::vector<Group> groups_;
  std::vector<Thread> threads_;
  std::uint32_t thread_ = 0;
  std::uint32_t time_ = 1;
  std::uint32_t barrier_time_ = 0;
  bool sees_schedule_ = false;
  bool may_reorder_ = false;
  Location between_groups_ = 0;
  std::map<Location, std::string> racing_reads_;
};

/// Such as "thread 3 of block (1, 0)".
std::string describe_thread(Language language, const Launch& launch, std::uint64_t group,
                            std::uint32_t thread);

}  // namespace errbound::source
