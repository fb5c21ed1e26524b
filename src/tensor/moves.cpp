// The operations that only move elements.

#include <algorithm>
#include <cmath>
#include <utility>

#include <errbound/tensor/shapes.hpp>

#include "tensor/odometer.hpp"
#include "tensor/operations.hpp"
#include "tensor/threads.hpp"

namespace errbound::detail::tuned {
namespace {

/// Drops the axes of one element, and joins those that follow each other in the source.
Arrangement simplified(Arrangement given) {
  Arrangement own{{}, given.origin};
  for (Axis& axis : given.axes) {
    if (axis.extent == 1) {
      own.origin += axis[0];
    } else if (!own.axes.empty() && axis.offsets.empty() && own.axes.back().offsets.empty() &&
               own.axes.back().stride == axis.stride * signed_size(axis.extent)) {
      own.axes.back() = {own.axes.back().extent * axis.extent, axis.stride};
    } else {
      own.axes.push_back(std::move(axis));
    }
  }
  if (own.axes.empty()) own.axes.emplace_back();
  return own;
}

/// A move that stays within each index of its first axis, as that of a convolution does within each
/// image, need keep only a few of those at a time.
struct Slabs {
  Arrangement arrangement;
  std::size_t each = 1;  ///< So many indices of the first axis are kept together.
  std::size_t span = 0;  ///< The source's elements that one index reaches.
};

std::optional<Slabs> slabs_of(const Node& x, const Arrangement& arrangement) {
  const Axis& first = arrangement.axes.front();
  std::int64_t span = 1;
  for (const Axis& axis : std::span(arrangement.axes).subspan(1)) {
    for (const std::int64_t offset : axis.offsets) {
      if (offset < 0 && offset > outside / 2) return std::nullopt;
    }
    if (axis.offsets.empty() && axis.stride < 0) return std::nullopt;
    span += axis.offsets.empty() ? axis[axis.extent - 1]
                                 : std::max<std::int64_t>(std::ranges::max(axis.offsets), 0);
  }
  constexpr std::size_t least_slabs = 4;
  if (!first.offsets.empty() || first.stride < span || first.extent < least_slabs ||
      arrangement.origin < 0 || arrangement.size() > x.size) {
    return std::nullopt;
  }
  return Slabs{arrangement, parts_of(x.share, first.stride), static_cast<std::size_t>(span)};
}

class MovingSlabs : public RowReader {
 public:
  MovingSlabs(const Node& node, Run::Record& record, const Slabs& plan)
      : RowReader(node.share, node.planes()),
        node_(node),
        plan_(plan),
        source_(node.operands.front()->reader(record)),
        odometer_(plan.arrangement) {}

 private:
  void fill(std::size_t row, std::size_t column, std::size_t count,
            const Planes<double*>& out) override {
    const Node& x = *node_.operands.front();
    const auto stride = static_cast<std::size_t>(plan_.arrangement.axes.front().stride);
    const std::size_t start = plan_.arrangement.origin + row * plan_.each * stride;
    if (std::exchange(row_, row) != row) {
      window_ = nullptr;
      window_ = x.window(*source_, start,
                         std::min((plan_.each - 1) * stride + plan_.span, x.size - start));
    }
    std::array<std::int64_t, block_size> places;
    std::ranges::transform(odometer_.sources(row * node_.share + column, count), places.begin(),
                           [start](std::int64_t place) { return place - signed_size(start); });
    copy_planes(window_->pick({places.data(), count}), count, node_.planes(), out);
  }

  const Node& node_;
  const Slabs& plan_;
  std::unique_ptr<Reader> source_;
  Odometer odometer_;
  std::unique_ptr<Picker> window_;
  std::size_t row_ = ~std::size_t{0};
};

struct Move : Node {
  Move(const Handle& x, Arrangement given) : Node({x}), arrangement(std::move(given)) {
    size = arrangement.size();
    held = x->held;
    is_mixed = x->is_mixed;
    open = x->open;
    is_input = x->is_input;
    is_zero = x->is_zero;
    is_cheap = is_local = true;
    share = std::size_t{1} << 16;
    if (!x->is_cheap && x->size >= huge_size) slabs = slabs_of(*x, arrangement);
    keeps = {!is_input && !slabs};
    if (!slabs) return;
    is_cheap = is_local = false;
    share = slabs->each * (size / arrangement.axes.front().extent);
  }

  class Reading : public Reader {
   public:
    explicit Reading(const Move& move)
        : source_(move.operands.front()->picker()),
          odometer_(move.arrangement),
          repeats_(move.size > move.operands.front()->size),
          is_uniform_(move.arrangement.axes.size() == 1 && move.arrangement.axes[0].stride == 0 &&
                      move.arrangement.axes[0].offsets.empty()) {}

    Block read(std::size_t first, std::size_t count) override {
      if (is_uniform_ && count <= last_count_) return last_;
      const std::optional<std::size_t> run = odometer_.run_at(first, count);
      last_ = run ? source_->read(*run, count) : source_->pick(odometer_.sources(first, count));
      last_count_ = count;
      if (!repeats_ || last_.variance == zeros.data()) return last_;
      // The copies of an element share all its error.
      for (std::size_t i = 0; i < count; ++i) {
        common_[i] = std::copysign(
            std::max(std::sqrt(last_.variance[i]), std::fabs(last_.common[i])), last_.common[i]);
      }
      last_.common = common_.data();
      return last_;
    }

   private:
    std::unique_ptr<Picker> source_;
    Odometer odometer_;
    bool repeats_;
    bool is_uniform_;
    Block last_;
    std::size_t last_count_ = 0;
    std::array<double, zeros.size()> common_{};
  };

  std::unique_ptr<Reader> make_reader(Run::Record& record) const override {
    if (operands.front()->is_cheap) return std::make_unique<Reading>(*this);
    return std::make_unique<MovingSlabs>(*this, record, slabs.value());
  }

  Arrangement arrangement;
  std::optional<Slabs> slabs;
};

class Joining : public RowReader {
 public:
  Joining(const Node& node, Run::Record& record, std::size_t rows)
      : RowReader(node.size / rows, node.planes()), planes_(node.planes()) {
    for (const Handle& part : node.operands) {
      parts_.push_back(part->reader(record));
      starts_.push_back(starts_.back() + part->size / rows);
    }
  }

 private:
  void fill(std::size_t row, std::size_t column, std::size_t count,
            const Planes<double*>& out) override {
    for (std::size_t done = 0; done < count;) {
      const auto next = std::upper_bound(starts_.begin(), starts_.end(), column + done);
      const std::size_t start = *(next - 1);
      const std::size_t run = std::min(count - done, *next - column - done);
      const Block block = parts_[next - starts_.begin() - 1]->read(
          row * (*next - start) + column + done - start, run);
      copy_planes(block, run, planes_, out, done);
      done += run;
    }
  }

  std::size_t planes_;
  std::vector<std::unique_ptr<Reader>> parts_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace

std::optional<Unmoved> unmoved(const Handle& x) {
  const auto* move = dynamic_cast<const Move*>(x.get());
  if (move == nullptr || move->is_kept()) return std::nullopt;
  return Unmoved{move->operands.front(), &move->arrangement};
}

Handle rearranged(const Handle& x, Arrangement arrangement) {
  arrangement = simplified(std::move(arrangement));
  if (is_identity(arrangement, x->size)) return x;
  const bool is_moved_input = x->is_input && unmoved(x);
  return finished(std::make_shared<Move>(
      is_moved_input ? copied_input(*x, static_cast<const Move&>(*x).arrangement) : x,
      std::move(arrangement)));
}

Handle joined(std::span<const Handle> parts, std::size_t rows) {
  std::vector<Handle> alike(parts.begin(), parts.end());
  const OpenSum open = open_as_either(alike);
  const Handle node = node_read_by<Joining>(alike, rows);
  node->size = 0;
  node->open = open;
  node->hold_as(parts);
  for (const Handle& part : parts) node->size += part->size;
  return finished(node);
}

}  // namespace errbound::detail::tuned
