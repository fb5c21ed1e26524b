// Attention, as two products with the weights between them. Each thread holds a few rows of scores.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "rules/scales.hpp"
#include "tensor/operations.hpp"

namespace errbound::detail::tuned {
namespace {

/// Each row of the operand has the sum of its weights last, and is divided by that.
class Normalising : public RowReader {
 public:
  struct Plan {
    std::size_t width;
    RowNoise row_noise;
  };

  Normalising(const Node& node, Run::Record& record, const Plan& plan)
      : RowReader(plan.width, closed_planes),
        node_(node),
        plan_(plan),
        with_band_(record.with_band),
        reader_(node.operands.front()->reader(record)) {}

 private:
  void fill(std::size_t row, std::size_t column, std::size_t count,
            const Planes<double*>& out) override {
    const std::size_t first = row * (plan_.width + 1);
    const Block total = reader_->read(first + plan_.width, 1);
    if (total.lo[0] == 0 && total.hi[0] == 0) {
      // Where all is masked, the formula gives 0 / 0, and many kernels write 0 instead.
      for (std::size_t i = 0; i < count; ++i) {
        put(out, i, explained(node_.model(), Set<double>{0, 0, flag::nan | flag::input_not_finite}),
            {not_a_number});
        out.variance[i] = not_a_number;
      }
      return;
    }
    for (std::size_t p = 0; p < closed_planes; ++p) {
      std::fill_n(totals_.*Room::members[p], count, *(total.*Block::members[p]));
    }
    const double noise = (*plan_.row_noise)[row] * totals_.reference[0];
    std::fill_n(totals_.variance, count, totals_.variance[0] + noise * noise);
    std::fill_n(totals_.common, count, totals_.common[0] + noise);
    const std::array operands{reader_->read(first + column, count), totals_.block(closed_planes)};
    divide({node_, operands, out, first, count, with_band_});
  }

  const Node& node_;
  const Plan& plan_;
  bool with_band_;
  std::unique_ptr<Reader> reader_;
  Room totals_;
};

Products of_each_head(const Attention& sizes, std::size_t n, std::size_t k) {
  std::vector<std::size_t> heads(sizes.heads);
  std::iota(heads.begin(), heads.end(), 0);
  return {sizes.queries, n, k, heads, heads};
}

/// Claim: scaling q and k instead of their product, by the scale and by log2(e), takes up to three
/// more constants and three more products.
Handle scores_of(const Handle& q, const Handle& k, const Attention& sizes, Order order) {
  const Target target = q->target;
  const Scalar width(literal(sizes.width));
  const Scalar root = ScalarRules::apply(target, Operation::sqrt, width);
  const Scalar inverse = ScalarRules::apply(target, Binary::divide, Scalar(literal(1)), root);
  const Scalar scale = sizes.scale.value_or(
      ScalarRules::select(target, Condition(true, true, true),
                          ScalarRules::apply(target, Operation::rsqrt, width), inverse));
  Looseness looseness = scaled_by(target, scale, 6);
  constexpr double above_log2_e = 1.5;
  looseness.largest_scale *= above_log2_e;
  const Axis heads{sizes.heads, signed_size(sizes.keys * sizes.width)};
  const Handle columns =
      rearranged(k, {{heads, {sizes.width, 1}, {sizes.keys, signed_size(sizes.width)}}});
  const Handle products = finished_sum(
      gathered_products(q, columns, of_each_head(sizes, sizes.keys, sizes.width), order, looseness),
      nullptr, {order, sizes.width});
  Handle scaled = apply(Binary::multiply, products, filled(target, scale, products->size));
  // The inverse holds the error of a quotient too, unless that has a limit only for some dividends.
  const Model& model = q->model();
  if (sizes.scale || error_of(model, Operation::divide, {0, model.format.largest})) return scaled;
  return either(scaled, apply(Binary::divide, products, filled(target, root, products->size)));
}

Handle attend(const Handle& q, const Handle& k, const Handle& v, const Attention& sizes,
              Order order) {
  const Model& model = q->model();
  std::optional<Format> narrow = sizes.probabilities;
  if (!narrow && (v->held == Format::f16 || v->held == Format::bf16)) narrow = v->held;
  const bool in_parts = sizes.any_algorithm && order != Order::compensated();
  // A weight may be e^peak for a while, and the format must hold it and its sums.
  const double room =
      std::min(info(q->context().operand()).largest, info(narrow.value_or(Format::f64)).largest);
  const double peak = model.format.exponent_bits < 8 ? 1 : std::min(std::log(room) - 1, 32.0);
  const auto row_noise = std::make_shared<RowNoise::element_type>(sizes.heads * sizes.queries);
  Handle weights =
      weights_of(scores_of(q, k, sizes, order), sizes.mask,
                 {sizes.keys, in_parts ? Family::attention_in_parts : Family::attention, order,
                  false, peak, sizes.queries, sizes.causal_offset, row_noise});
  if (narrow) weights = cut(weights, *narrow);
  // One more column of values gives the sum of the weights, rounded or not.
  static constexpr std::array one{1.0};
  const std::size_t rows = sizes.heads * sizes.keys;
  const std::array parts{closed(v),
                         rearranged(input(v->target, std::span(one), v->held), {{{rows, 0}}})};
  // The sum may be of the weights before they are cut.
  const Format factors = factors_of(weights, v, true).a.node->held;
  const Looseness looseness{
      .largest_sum = static_cast<double>(sizes.keys) * std::exp(peak),
      .normalised = factors == model.format.format ? 0 : info(factors).epsilon * 0.3,
      .may_skip = true};
  const Handle sums = finished_sum(
      gathered_products(weights, joined(parts, rows),
                        of_each_head(sizes, sizes.value_width + 1, sizes.keys), order, looseness),
      nullptr, {order, sizes.keys});
  // Each rescaling of the accumulator may underflow, and so may each step of normalising it.
  const Handle node = node_read_by<Normalising>({loosened(sums, 0, 4 * sizes.keys)},
                                                Normalising::Plan{sizes.value_width, row_noise});
  node->size = sizes.heads * sizes.queries * sizes.value_width;
  node->share = rows_in_a_share(*sums, sizes.value_width + 1) * sizes.value_width;
  return finished(node);
}

}  // namespace

Handle attention(const Handle& q, const Handle& k, const Handle& v, const Attention& attention,
                 Order order) {
  return in_default_modes([&] { return attend(q, k, v, attention, order); });
}

}  // namespace errbound::detail::tuned
