// The stencil, as an operation: the fused sweep where that applies, and else one step at a time.

#include <algorithm>
#include <cmath>

#include <errbound/number/stencil.hpp>

#include "rules/band.hpp"
#include "tensor/operations.hpp"
#include "tensor/sweep/stretch.hpp"

namespace errbound::detail::tuned {
namespace {

/// It is called for each reader.
using SweptState = std::function<std::shared_ptr<const Output>()>;

class Swept : public Reader {
 public:
  Swept(const Node& node, Run::Record&, const SweptState& state)
      : memory_(node.context().setting.conversion(node.held)), output_(state()) {}

  Block read(std::size_t first, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) {
      const Bound& bound = output_->bounds[first + i];
      put(room_, i, Set<double>{bound.lo, bound.hi}, {bound.reference});
      if (output_->typical.empty()) continue;
      const Band& own = output_->typical.elements[first + i];
      const double size = std::fabs(bound.reference);
      room_.variance[i] = bound.lo == bound.hi ? 0 : own.spread * own.spread + least_variance;
      room_.common[i] = own.spread;
      room_.bias[i] = std::max(own.slack - band::rounding_in(memory_, size, size), 0.0) / 2;
    }
    return room_.block(closed_planes);
  }

 private:
  const Model& memory_;
  std::shared_ptr<const Output> output_;
  Room room_;
};

/// Nothing unless they are inputs in the storage format.
std::optional<std::vector<double>> stored_values(const Handle& x) {
  if (!x->is_input || x->held != x->context().setting.declared.storage) return std::nullopt;
  x->prepare(running_record());
  const std::unique_ptr<Reader> reader = x->reader(running_record());
  std::vector<double> values;
  in_parts(0, x->size, block_size, [&](std::size_t first, std::size_t count) {
    std::copy_n(reader->read(first, count).reference, count, std::back_inserter(values));
  });
  return values;
}

Handle by_steps(Handle x, kernels::Extents grid, const Handle& weights, kernels::Extents window,
                std::size_t steps) {
  const std::size_t cells = grid[0] * grid[1] * grid[2];
  const std::size_t grids = x->size / cells;
  const std::vector<std::size_t> offsets = box_indices(grid, {}, window);
  const kernels::Extents inner{grid[0] - window[0] + 1, grid[1] - window[1] + 1,
                               grid[2] - window[2] + 1};
  const std::vector<std::size_t> corners = box_indices(grid, {}, inner);
  const Arrangement into_windows{{{grids, signed_size(cells)},
                                  {inner[0], signed_size(grid[1] * grid[2])},
                                  {inner[1], signed_size(grid[2])},
                                  {inner[2], 1},
                                  {offsets.size(), 0, {offsets.begin(), offsets.end()}}}};
  // The next state is picked from the last one and the new cells, side by side.
  Axis next{cells};
  for (std::size_t i = 0; i < cells; ++i) next.offsets.push_back(signed_size(i));
  for (std::size_t i = 0; i < corners.size(); ++i) {
    next.offsets[corners[i] + offsets[offsets.size() / 2]] = signed_size(cells + i);
  }
  const Handle factors = rearranged(weights, {{{grids * corners.size(), 0}, {offsets.size(), 1}}});
  const Handle zero = filled(x->target, Scalar(), factors->size);
  const Handle is_zero =
      compare(Relation::equal, weights, filled(x->target, Scalar(), weights->size));
  const Handle may_skip = rearranged(is_zero, {{{grids * corners.size(), 0}, {offsets.size(), 1}}});
  const Order order = use_declared_order();
  for (std::size_t step = 0; step < steps; ++step) {
    const Handle windows = rearranged(x, into_windows);
    const auto products = [&] { return apply(Binary::multiply, factors, windows); };
    // A kernel may leave a zero weight out, and then a NaN under it has no effect.
    Handle totals =
        sum(either(where(may_skip, zero, products()), products()), offsets.size(), order);
    if (step + 1 < steps) totals = tuned::apply(Unary::stored, totals);
    const std::array both{x, totals};
    x = rearranged(joined(both, grids), {{{grids, signed_size(cells + corners.size())}, next}});
  }
  return x;
}

Handle by_sweep(const Handle& x, kernels::Extents grid, const Handle& weights,
                kernels::Extents window, std::size_t steps) {
  const Context context = x->context();
  std::optional<std::vector<double>> start = stored_values(x);
  const std::optional<std::vector<double>> factors = stored_values(weights);
  if (!start || !factors || context.format() != context.setting.declared.compute) return nullptr;
  const sweep::Job job{context.setting, std::nullopt, running_record().with_band};
  const auto after = [=, values = std::make_shared<const std::vector<double>>(std::move(*start))](
                         std::size_t count) -> std::shared_ptr<const Output> {
    const sweep::Stretch stretch{
        .start = std::span(*values), .last = count, .stores_last = count < steps};
    std::optional<Gathered> swept = sweep::stencil(job, stretch, grid, *factors, window);
    return swept ? std::make_shared<const Output>(std::move(swept->output)) : nullptr;
  };
  const auto node_of = [&](SweptState state) {
    Handle node = node_read_by<Swept>({}, std::move(state));
    node->size = x->size;
    node->target = x->target;
    node->held = context.format();
    node->terms_each = steps * weights->size;
    return node;
  };
  const std::shared_ptr<const Output> last = after(steps);
  if (!last) return nullptr;
  Handle result = node_of([last] { return std::shared_ptr(last); });
  if (use_declared_order() != Order::any()) return result;

  // The sweep closes the last step's sums, but a later addition may regroup them. Only then are
  // they read as open sums, from a second sweep that stops a step earlier.
  Handle before = x;
  if (steps > 1) {
    before = node_of([after, steps] { return after(steps - 1); });
    before->share = x->size;
  }
  const auto both = std::make_shared<std::array<Handle, 2>>(
      std::array{by_steps(before, grid, weights, window, 1), result});
  both->front()->when_closed = result;
  return {both, both->front().get()};
}

}  // namespace

Handle stencil(const Handle& x, kernels::Extents grid, const Handle& weights,
               kernels::Extents window, std::size_t steps) {
  return in_default_modes([&] {
    const Handle swept = by_sweep(x, grid, weights, window, steps);
    return swept ? swept : by_steps(x, grid, weights, window, steps);
  });
}

}  // namespace errbound::detail::tuned
