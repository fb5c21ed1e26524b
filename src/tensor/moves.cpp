// Inputs, constants, and the operations that only move elements.

#include <algorithm>
#include <cmath>
#include <utility>

#include <errbound/analysis/memory.hpp>
#include <errbound/tensor/shapes.hpp>

#include "rules/sums.hpp"
#include "rules/tensor_cores.hpp"
#include "tensor/odometer.hpp"
#include "tensor/operations.hpp"
#include "tensor/threads.hpp"

namespace errbound::detail::tuned {
namespace {

struct Input : Node {
  Input(Target own, Stored given, Format stored_in, std::shared_ptr<const void> keeper)
      : Node({}), values(given), format(stored_in), owner(std::move(keeper)) {
    size = std::visit([](auto all) { return all.size(); }, values);
    target = own;
    held = format;
    is_input = is_cheap = true;
  }

  class Reading : public Picker {
   public:
    explicit Reading(const Input& input) : input_(input) {
      const Context context = input.context();
      if (input.format == context.format()) return;
      flush_ = std::max(context.setting.conversion(input.format).flush_below,
                        context.setting.conversion(context.format()).flush_below);
    }

    Block read(std::size_t first, std::size_t count) override {
      return loaded(
          std::visit([=](auto all) { return Stored(all.subspan(first, count)); }, input_.values),
          count);
    }

    Block pick(std::span<const std::int64_t> indices) override {
      input_.copy(indices, room_.reference);
      return loaded(std::span<const double>(room_.reference, indices.size()), indices.size());
    }

   private:
    Block loaded(Stored part, std::size_t count) {
      Block block;
      load_inputs(part, room_.reference, block);
      block.reference = block.lo = block.hi = room_.reference;
      if (block.is_plain() && block.least >= flush_) return block;
      const Target memory{input_.format, false, Rounding::nearest};
      for (std::size_t i = 0; i < count; ++i) {
        const double x = room_.reference[i];
        if (std::isfinite(x) && (x == 0 || std::fabs(x) >= flush_)) {
          put(room_, i, Set<double>::point(x), {x});
        } else {
          put(room_, i, input_.target,
              input_.format == input_.context().storage
                  ? ScalarRules::input(input_.target, x)
                  : ScalarRules::convert(input_.target, memory, ScalarRules::input(memory, x)));
        }
        // Half the runs flush.
        const double lost = room_.lo[i] < room_.hi[i] && std::isfinite(x) ? x / 2 : 0;
        room_.variance[i] = lost * lost;
        room_.common[i] = -lost;
        room_.bias[i] = std::fabs(lost);
      }
      return room_.block(closed_planes);
    }

    const Input& input_;
    double flush_ = 0;
    Room room_;
  };

  void copy(std::span<const std::int64_t> indices, double* to) const {
    const auto from = [&](auto all) {
      std::transform(indices.begin(), indices.end(), to,
                     [all](std::int64_t i) -> double { return i < 0 ? 0 : all[i]; });
    };
    std::visit(from, values);
  }

  std::unique_ptr<Reader> make_reader(Run::Record&) const override { return picker(); }
  std::unique_ptr<Picker> picker() const override { return std::make_unique<Reading>(*this); }

  Stored values;
  Format format;
  std::shared_ptr<const void> owner;
};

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
    const Block block = window_->pick({places.data(), count});
    for (std::size_t p = 0; p < node_.planes(); ++p) {
      std::copy_n(block.*Block::members[p], count, out.*Room::members[p]);
    }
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

/// A rearranged input, as an input again.
Handle copied(const Move& move) {
  const auto& source = static_cast<const Input&>(*move.operands.front());
  const auto values = std::make_shared<std::vector<double>>();
  make_room(*values, move.size);
  values->resize(move.size);
  in_threads(parts_of(move.size, move.share), [&]() -> Worker {
    return [&, odometer = Odometer(move.arrangement)](std::size_t task) mutable {
      in_parts(task * move.share, std::min((task + 1) * move.share, move.size), block_size,
               [&](std::size_t first, std::size_t count) {
                 source.copy(odometer.sources(first, count), &(*values)[first]);
               });
    };
  });
  return std::make_shared<Input>(move.target, std::span<const double>(*values), source.format,
                                 values);
}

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
      for (std::size_t p = 0; p < planes_; ++p) {
        std::copy_n(block.*Block::members[p], run, out.*Room::members[p] + done);
      }
      done += run;
    }
  }

  std::size_t planes_;
  std::vector<std::unique_ptr<Reader>> parts_;
  std::vector<std::size_t> starts_{0};
};

bool is_open(const Scalar& x) { return x.computed && detail::is_open(x.value.terms); }

class Constants : public Reader {
 public:
  Constants(const Node& node, Run::Record&, const std::vector<Scalar>& values)
      : node_(node), values_(values) {}

  Block read(std::size_t first, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) {
      const Scalar& value = values_[first + i];
      put(room_, i, node_.target, value);
      // As if half the runs were at the far end.
      const double x = room_.reference[i];
      const bool is_exact = room_.lo[i] == x && room_.hi[i] == x;
      const double half = is_exact ? 0 : std::max(room_.hi[i] - x, x - room_.lo[i]) / 2;
      room_.variance[i] = half * half;
      room_.common[i] = room_.bias[i] = half;
      if (!node_.is_open()) continue;
      const Terms<double> terms =
          is_open(value) ? value.value.terms : terms_at(room_.block(closed_planes), i);
      put(room_, i, as_addend(node_.model(), terms), {x, room_.low[i]});
      room_.reach[i] = std::fabs(x);
      room_.squares[i] = x * x;
    }
    return room_.block(node_.planes());
  }

 private:
  const Node& node_;
  const std::vector<Scalar>& values_;
  Room room_;
};

}  // namespace

Handle input(Target target, Stored values, Format held, std::shared_ptr<const void> owner) {
  if (covers(held, Context(target).format()))
    return std::make_shared<Input>(target, values, held, std::move(owner));
  return convert(target, input({held, false, target.rounding}, values, held, std::move(owner)));
}

Handle constant(Target target, std::span<const Scalar> values) {
  Handle node = node_read_by<Constants>({}, std::vector(values.begin(), values.end()));
  node->size = values.size();
  node->target = target;
  const auto held = [&](const Scalar& x) {
    return x.computed ? x.value.held : node->context().format();
  };
  node->held = held(values.front());
  node->is_zero = true;
  for (const Scalar& x : values) {
    const Bound bound = ScalarRules::bound(target, x);
    node->is_zero = node->is_zero && bound.lo == 0 && bound.hi == 0 && !bound.may_be_nan;
    node->is_mixed = node->is_mixed || held(x) != node->held;
    if (!is_open(x)) continue;
    // Its terms may be regrouped with a tensor's.
    node->open.terms = std::max(node->open.terms, x.value.terms.count);
    node->open.units = detail::joined(node->open.units, x.value.units);
    if (x.value.blocks.dots > 0) node->needs_twin = true;
  }
  if (node->is_mixed) node->held = node->context().format();
  return node;
}

Handle filled(Target target, const Scalar& value, std::size_t size) {
  return rearranged(constant(target, {&value, 1}), {{{size, 0}}});
}

std::optional<Unmoved> unmoved(const Handle& x) {
  const auto* move = dynamic_cast<const Move*>(x.get());
  if (move == nullptr || move->is_kept()) return std::nullopt;
  return Unmoved{move->operands.front(), &move->arrangement};
}

Handle rearranged(const Handle& x, Arrangement arrangement) {
  arrangement = simplified(std::move(arrangement));
  if (is_identity(arrangement, x->size)) return x;
  const bool is_moved_input = x->is_input && unmoved(x);
  return finished(std::make_shared<Move>(is_moved_input ? copied(static_cast<const Move&>(*x)) : x,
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
