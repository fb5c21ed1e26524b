// Between estimates and the number types.

#include <algorithm>
#include <bit>
#include <cmath>

#include "number/ball_bridge.hpp"
#include "number/sample_rounding.hpp"
#include "operations/sizes.hpp"
#include "rules/band.hpp"
#include "tensor/operations.hpp"

namespace errbound::detail {
namespace {

void append(Estimates& all, const Bound& bound, double deviation, double bias, Flags flags) {
  const double centre = bound.reference;
  const bool is_finite = !bound.may_be_nan && std::isfinite(centre) && std::isfinite(bound.lo) &&
                         std::isfinite(bound.hi);
  all.centres.push_back(centre);
  if (is_finite && all.spreads.empty() && bound.lo == centre && bound.hi == centre) return;
  all.spreads.resize(all.centres.size() - 1);
  if (is_finite) {
    all.spreads.push_back({std::max(sum_up(centre, -bound.lo), 0.0),
                           std::max(sum_up(bound.hi, -centre), 0.0), deviation, bias});
    return;
  }
  all.spreads.push_back(anything);
  all.flags |= flags != 0 ? flags : std::isfinite(centre) ? flag::overflow : flag::input_not_finite;
}

Bound ends_at(const Estimates& all, std::size_t i) {
  const double centre = all.centres[i];
  const Spread own = all.spread(i);
  if (!(own.below + own.above < infinity) || !std::isfinite(centre)) {
    return {centre, -infinity, infinity, true};
  }
  // Claim: that holds the roundings of both sums, and takes no branch on the data.
  const auto padded = [centre](double reach) {
    return reach == 0 ? 0 : reach + (std::fabs(centre) + reach) * 0x1p-51;
  };
  return {centre, centre - padded(own.below), centre + padded(own.above)};
}

Flags causes_of(const Estimates& all) {
  return flag::nan | (all.flags != 0 ? all.flags : flag::overflow);
}

class EstimateReader : public tuned::Reader {
 public:
  EstimateReader(const tuned::Node& node, tuned::Run::Record&, const Estimates& all)
      : flush_below_(node.model().flush_below), all_(all) {}

  tuned::Block read(std::size_t first, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) {
      const Bound bound = ends_at(all_, first + i);
      const Spread own = all_.spread(first + i);
      const Set<double> set{bound.lo, bound.hi, bound.may_be_nan ? causes_of(all_) : 0};
      tuned::put(room_, i, flushed_below(flush_below_, set), {bound.reference});
      room_.variance[i] =
          set.lo < set.hi ? own.deviation * own.deviation + tuned::least_variance : 0;
      room_.bias[i] = own.bias;
    }
    return room_.block(tuned::closed_planes);
  }

 private:
  double flush_below_;
  const Estimates& all_;
  tuned::Room room_;
};

}  // namespace

Estimates estimates_from(std::span<const Bound> bounds, std::span<const Band> bands) {
  const DefaultEnvironment environment;
  Estimates all;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    Bound bound = bounds[i];
    const Band band = bands.empty() ? Band() : bands[i];
    if (band.spread > 0) {
      bound.lo -= plausible_deviations * band.spread + band.slack;
      bound.hi += plausible_deviations * band.spread + band.slack;
    }
    append(all, bound, band.spread, band.spread > 0 ? band.slack / 2 : 0, 0);
  }
  return all;
}

Bound bound_at(const Estimates& all, std::size_t i) {
  return in_default_modes([&] { return ends_at(all, i); });
}

std::uint32_t flags_at(const Estimates& all, std::size_t i) {
  return bound_at(all, i).may_be_nan ? causes_of(all) : 0;
}

State<Sample> sample_at(Target target, const Estimates& all, std::size_t i) {
  const Visit visit;
  return in_default_modes([&] {
    const Spread own = all.spread(i);
    Simulated x{};
    x.centre = {all.centres[i]};
    x.held = Context(target).format();
    x.exact = true;
    // The runs have no bias of their own, and a spread counts several times where slack counts
    // once.
    add_noise(x, std::hypot(own.deviation, own.bias / 2), mixed(hash_of(all.centres[i]), i));
    if (!(own.deviation < infinity)) forget_errors(x);
    return State<Sample>(x);
  });
}

void decline_estimates(bool in_balls) {
  const Visit visit;
  if (in_balls) return note_balls_gave_out();
  refuse("iterate cannot follow an FFT, block-scaled factors or a transformed convolution");
}

Estimates tuned::estimates(const Handle& x) {
  return in_default_modes([&] {
    const Handle node = closed(x);
    node->prepare(running_record());
    const std::unique_ptr<Reader> reader = node->reader(running_record());
    Estimates all;
    all.centres.reserve(node->size);
    in_parts(0, node->size, block_size, [&](std::size_t first, std::size_t count) {
      const Block block = reader->read(first, count);
      if (block.is_plain() && all.spreads.empty()) {
        all.centres.insert(all.centres.end(), block.reference, block.reference + count);
        return;
      }
      for (std::size_t i = 0; i < count; ++i) {
        const auto flags = static_cast<Flags>(std::bit_cast<std::uint64_t>(block.flags[i]));
        append(all, {block.reference[i], block.lo[i], block.hi[i], (flags & flag::nan) != 0},
               std::sqrt(block.variance[i]), block.bias[i], flags);
      }
    });
    return all;
  });
}

tuned::Handle tuned::estimated(Target target, Estimates all) {
  const std::size_t size = all.centres.size();
  Handle node = node_read_by<EstimateReader>({}, std::move(all));
  node->size = size;
  node->target = target;
  node->held = node->context().format();
  node->terms_each = terms_of_a_function;
  return node;
}

}  // namespace errbound::detail
