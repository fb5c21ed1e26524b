// Matrix products. Products of the factors' references, sizes and radii give each element's totals,
// which are an open sum like any other. docs/proofs/tuned.md has the proof.

#include <algorithm>
#include <mutex>

#include "rules/scales.hpp"
#include "tensor/operations.hpp"
#include "tensor/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/matmul.cpp"
#include <hwy/foreach_target.h>

#include "tensor/patches-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// It holds some whole rows of the product, which it computes panel by panel of columns.
class Multiplying : public Reader {
 public:
  Multiplying(const Node& node, Run::Record& record, const ProductPlan& plan)
      : node_(node),
        record_(record),
        plan_(plan),
        sizes_(plan.products),
        left_(*node.operands.front(), record, true, plan.height, sizes_.k, plan.factors.a.flush),
        own_(*this) {
    for (std::size_t p = 0; p < plane_count; ++p) {
      tile_.*Room::members[p] = planes_.emplace_back(plan.height * sizes_.n).data();
    }
  }

  Block read(std::size_t first, std::size_t count) override {
    Block part = from(first);
    if (first + count <= end_) return part;
    for (std::size_t done = 0; done < count;) {
      part = from(first + done);
      const std::size_t run = std::min(count - done, end_ - first - done);
      copy_planes(part, run, plane_count, joined_, done);
      done += run;
    }
    return joined_.block();
  }

 private:
  /// One thread's share of a tile.
  struct Columns {
    explicit Columns(const Multiplying& all)
        : right(*all.node_.operands.back(), all.record_, false, all.plan_.width, all.sizes_.k,
                all.plan_.factors.b.flush),
          totals(all.node_, all.plan_, all.record_.with_band) {}

    Panel right;
    PatchTotals totals;
  };

  Block from(std::size_t first) {
    if (first < first_ || first >= end_) compute(first / sizes_.n);
    Block block = Block(tile_).from(first - first_);
    if (!record_.with_band) {
      block.variance = block.common = block.bias = zeros.data();
      block.reach = block.squares = block.drift = zeros.data();
    }
    if (!has_oddities_) {
      block.lo = block.hi = block.reference;
      block.flags = zeros.data();
    }
    if (!node_.is_wide() && !has_oddities_) block.low = zeros.data();
    if (plan_.factors.a.lift == 0) block.lifted = zeros.data();
    return block;
  }

  /// Tiles end where the threads' shares do, and where a product does.
  void compute(std::size_t row) {
    const std::size_t product = row / sizes_.m;
    const std::size_t top = std::max(row / plan_.height * plan_.height, product * sizes_.m);
    const std::size_t rows =
        std::min((row / plan_.height + 1) * plan_.height, (product + 1) * sizes_.m) - top;
    first_ = top * sizes_.n;
    end_ = first_ + rows * sizes_.n;
    const std::size_t in_a = (sizes_.in_a[product] * sizes_.m + top % sizes_.m) * sizes_.k;
    const std::size_t in_b = sizes_.in_b[product] * sizes_.k * sizes_.n;
    const double least_error = static_cast<double>(plan_.depth) * node_.model().addition.unit / 2;
    left_.pack(in_a, rows, sizes_.k, least_error);
    if (record_.with_band && plan_.looseness && plan_.looseness->normalised) left_.total_rows();
    std::vector<OddElement> odd;
    const std::size_t panels = parts_of(sizes_.n, plan_.width);
    const bool is_shared = uses_threads(panels);
    in_threads(panels, [&]() -> Worker {
      return
          [&, spare = is_shared ? std::make_shared<Columns>(*this) : nullptr](std::size_t panel) {
            Columns& own = spare ? *spare : own_;
            const std::size_t column = panel * plan_.width;
            const std::size_t width = std::min(plan_.width, sizes_.n - column);
            own.right.pack(in_b + column, width, sizes_.n, least_error);
            const Patch whole{
                left_, own.right, 0, rows, 0, width, sizes_.in_b[product] * sizes_.n + column};
            const std::vector<OddElement> left_out = own.totals.compute(whole, tile_, column);
            const std::lock_guard lock(left_.mutex);
            odd.insert(odd.end(), left_out.begin(), left_out.end());
          };
    });
    has_oddities_ = !odd.empty();
    if (has_oddities_) settle(odd, in_a, in_b);
  }

  /// Claim: a sum with a term that is NaN in every execution is NaN.
  void settle(std::vector<OddElement>& odd, std::size_t in_a, std::size_t in_b) {
    const std::size_t size = end_ - first_;
    std::copy_n(tile_.reference, size, tile_.lo);
    std::copy_n(tile_.reference, size, tile_.hi);
    std::fill_n(tile_.flags, size, 0);
    if (!node_.is_wide()) std::fill_n(tile_.low, size, 0);
    std::vector<Scalar> row;
    std::size_t row_held = size;
    for (const OddElement& own : odd) {
      const std::size_t i = own.index;
      const DoubleDouble reference{tile_.reference[i], tile_.low[i]};
      if (own.oddities == 0) {
        tile_.flags[i] = std::bit_cast<double>(std::uint64_t{own.flags});
      } else if ((own.oddities & only_nan) != 0 &&
                 !(plan_.looseness && plan_.looseness->may_skip)) {
        tuned::put(tile_, i,
                   as_addend(node_.model(), closed_terms(Set<double>::only_nan(own.flags))),
                   {not_a_number});
      } else if ((own.oddities & unbounded) != 0 || plan_.looseness) {
        const Set<double> anything = explained(node_.model(), Set<double>::anything(own.flags));
        tuned::put(tile_, i, as_addend(node_.model(), closed_terms(anything)), reference);
        tile_.count[i] = static_cast<double>(sizes_.k);
      } else {
        if (std::exchange(row_held, i / sizes_.n) != i / sizes_.n)
          row = left_.scalars(in_a + row_held * sizes_.k, 1);
        by_scalars(i, row, own_.right.scalars(in_b + i % sizes_.n, sizes_.n));
      }
    }
  }

  void by_scalars(std::size_t i, const std::vector<Scalar>& row,
                  const std::vector<Scalar>& column) {
    OpenDot<FastEnclosure> dot;
    for (std::size_t t = 0; t < sizes_.k; ++t) {
      ScalarSums::add_product(node_.target, Order::any(), dot, row[t], column[t], 1);
    }
    const FastEnclosure& sum = dot.ordinary.value;
    tuned::put(tile_, i, as_addend(node_.model(), sum.terms), sum.reference);
    tile_.lifted[i] = dot.lifted;
    if (record_.with_band) tile_.variance[i] = not_a_number;
  }

  const Node& node_;
  Run::Record& record_;
  const ProductPlan& plan_;
  const Products& sizes_;
  Panel left_;
  Columns own_;
  std::vector<Buffer<double>> planes_;
  Planes<double*> tile_{};
  Room joined_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
  bool has_oddities_ = false;
};

/// The right factor is packed again for each tile, unless one panel holds it, so tiles are as high
/// as a thread's workspace allows. A left factor that is computed in shares decides the rest.
void choose_tiles(ProductPlan& plan, const Node& left) {
  constexpr std::size_t most_in_tile = std::size_t{1} << 19;
  constexpr std::size_t most_in_panel = std::size_t{1} << 18;
  constexpr std::size_t strip = 32;
  const Products& sizes = plan.products;
  const bool has_one_panel = sizes.n * sizes.k <= most_in_panel;
  plan.width = std::min(sizes.n, has_one_panel ? sizes.n
                                               : std::clamp(most_in_panel / sizes.k / strip,
                                                            std::size_t{1}, std::size_t{16}) *
                                                     strip);
  const std::size_t most_rows = std::clamp<std::size_t>(
      std::min(most_in_tile / sizes.n, 2 * most_in_tile / sizes.k), 12, has_one_panel ? 48 : 512);
  plan.height =
      std::min(most_rows, std::max<std::size_t>(8 * most_in_tile / std::max(sizes.n, sizes.k), 1));
  if (!has_one_panel)
    plan.height = parts_of(sizes.m, std::bit_ceil(parts_of(sizes.m, plan.height)));
  if (!left.is_local && left.share % sizes.k == 0 && left.share / sizes.k <= 2 * plan.height) {
    plan.height = rounded_up(plan.height, left.share / sizes.k);
  }
  plan.height = std::min(plan.height, sizes.m);
}

Handle products_node(const Handle& a, const Handle& b, Products products, Order order,
                     const std::optional<Looseness>& looseness) {
  Factors factors = factors_of(a, b, true);
  const Context context = a->context();
  const bool on_cores = factors.a.lift > 0;
  if (looseness && looseness->roundings > 0 &&
      (context.operand() != context.format() ||
       (on_cores && (a->held == Format::f32 || b->held == Format::f32)))) {
    // A factor may be scaled before it is cut.
    factors = factors_of(loosened(a, 1), loosened(b, 1), true);
  }
  const std::size_t columns =
      (1 + *std::max_element(products.in_b.begin(), products.in_b.end())) * products.n;
  ProductPlan plan{
      .products = std::move(products), .factors = factors.thresholds(), .looseness = looseness};
  const Products& sizes = plan.products;
  plan.depth = depth_of(order, sizes.k);
  plan.accumulators = accumulators_of(order, sizes.k, on_cores);
  plan.patterns = std::make_shared<std::vector<std::atomic<std::int8_t>>>(columns);
  choose_tiles(plan, *factors.a.node);
  const Handle node = node_read_by<Multiplying>({factors.a.node, factors.b.node}, plan);
  node->size = sizes.in_a.size() * sizes.m * sizes.n;
  node->share = plan.height * sizes.n;
  node->is_local = false;
  node->terms_each = sizes.k;
  node->keeps.back() = !factors.b.node->is_local;
  node->open = factors.open_sum(sizes.k);
  return finished(node);
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {
namespace {

HWY_EXPORT(products_node);

/// Each element's factors, as rows.
Handle as_dots(const Handle& x, const Products& sizes, bool is_left) {
  Axis batch{sizes.in_a.size()};
  for (const std::size_t index : is_left ? sizes.in_a : sizes.in_b) {
    batch.offsets.push_back(signed_size(index * sizes.k * (is_left ? sizes.m : sizes.n)));
  }
  const Axis rows{sizes.m, is_left ? signed_size(sizes.k) : 0};
  const Axis columns{sizes.n, is_left ? 0 : 1};
  const Axis terms{sizes.k, is_left ? 1 : signed_size(sizes.n)};
  return rearranged(closed(x), {{batch, rows, columns, terms}});
}

/// The addend of a scaled product. Claim: at the scale, its terms' partial sums stay below half
/// the largest number, or have no bound. The addend overflows here unless it leaves them that room
/// through so many additions.
Handle with_room(const Handle& addend, std::size_t additions) {
  const double enlarged = in_default_modes([&] {
    return 1 + growth(static_cast<double>(additions + 2) * addend->model().addition.unit);
  });
  const auto times = [](const Handle& x, double power) {
    return apply(Binary::multiply, x, filled(x->target, Scalar(literal(power)), x->size));
  };
  const double room = 4 * binade(enlarged);
  return either(addend, times(times(addend, room), 1 / room));
}

}  // namespace

Handle gathered_products(const Handle& a, const Handle& b, Products products, Order order,
                         const std::optional<Looseness>& looseness) {
  return HWY_DYNAMIC_DISPATCH(products_node)(a, b, std::move(products), order, looseness);
}

Handle matmul(const Handle& a, const Handle& b, Products products, const Handle& start,
              Order order) {
  const std::size_t k = products.k;
  // A panel would be mostly padding, or the products' own roundings much of the bound.
  if (products.n <= 2 || k <= short_chain) {
    return dot(as_dots(a, products, true), as_dots(b, products, false), k, start, order);
  }
  return finished_sum(gathered_products(a, b, std::move(products), order), start, {order, k});
}

/// Claim: this holds the three formulas of `scaled_dot`. In each, a term meets at most four
/// roundings besides its product's and its additions', and the addend two.
Handle scaled_matmul(const Handle& a, const Handle& b, Products products, const Scalar& alpha,
                     const Handle& addend, Order order) {
  const std::size_t k = products.k;
  // With an operand format, a factor is cut for its product with alpha, and then again.
  const Context context = a->context();
  const Handle left = context.operand() == context.format()
                          ? a
                          : widened(a, {info(context.operand()).epsilon, 0}, 0);
  const Looseness looseness = scaled_by(a->target, alpha, 4);
  const Handle terms = gathered_products(left, b, std::move(products), order, looseness);
  const Handle factor = filled(a->target, alpha, terms->size);
  Handle start = addend;
  if (addend) {
    // Its terms may be regrouped with the products.
    if (addend->is_open()) terms->needs_twin = true;
    if (looseness.largest_scale > 1) start = with_room(addend, k);
    start = loosened(apply(Binary::divide, start, factor), 2);
  }
  return loosened(apply(Binary::multiply, factor, finished_sum(terms, start, {order, k})), 0,
                  2 * k);
}

Looseness scaled_by(Target target, const Scalar& factor, std::uint64_t roundings) {
  const Bound bound = ScalarRules::bound(target, factor);
  const Set<double> sizes = exact_abs(Set<double>{bound.lo, bound.hi});
  return {roundings, std::min(sizes.lo, 1.0), std::max(sizes.hi, 1.0)};
}

}  // namespace errbound::detail::tuned
#endif
