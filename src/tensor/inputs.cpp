// Inputs and constants, the leaves of a graph of tuned operations.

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

Handle copied_input(const Node& move, const Arrangement& arrangement) {
  const auto& source = static_cast<const Input&>(*move.operands.front());
  const auto values = std::make_shared<std::vector<double>>();
  make_room(*values, move.size);
  values->resize(move.size);
  in_threads(parts_of(move.size, move.share), [&]() -> Worker {
    return [&, odometer = Odometer(arrangement)](std::size_t task) mutable {
      in_parts(task * move.share, std::min((task + 1) * move.share, move.size), block_size,
               [&](std::size_t first, std::size_t count) {
                 source.copy(odometer.sources(first, count), &(*values)[first]);
               });
    };
  });
  return std::make_shared<Input>(move.target, std::span<const double>(*values), source.format,
                                 values);
}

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

}  // namespace errbound::detail::tuned
