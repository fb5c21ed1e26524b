// From a sum's terms to the figures that the band's model takes: its largest partial sum and its
// drift. All is statistical.

#include <numeric>
#include <vector>

#include "tensor/chains.hpp"
#include "tensor/open_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// The errors that a sum inherits, from the totals of its terms' mean squares and common parts.
/// Equal terms err alike, so half of their relative error is taken to be the total's too, but for
/// the mean squares that are `known` to be common.
HWY_INLINE Moments inherited_errors(Moments terms, Lanes total, Lanes squares, Lanes known = 0) {
  const Lanes alike =
      where(squares > 0, 0.5 * total * sqrt(max(terms.variance - known, 0) / squares));
  return Moments{terms.variance, 0, 0} + shared(terms.common) + shared(alike);
}

/// The same totals for the roundings of products. `sizes` is the total of their magnitudes.
HWY_INLINE Moments products_errors(const Model& model, std::uint64_t roundings, Lanes total,
                                   Lanes squares, Lanes sizes) {
  const double noise = rounding_noise(model, roundings);
  Moments own{noise * noise * squares, 0, 0};
  if (!model.directed || roundings == 0) return own;
  // Half a gap, of a number that lies anywhere in its binade.
  const double lean = 0.36 * model.format.epsilon;
  const bool is_inward = model.rounding == Rounding::nearest || model.rounding == Rounding::zero;
  return {own.variance + lean * lean * squares,
          lean_of(model, total, lean * (is_inward ? abs(total) : sizes)).common, 0};
}

/// Of one sum in each lane. The last three sizes are as in Resonance.
struct Course {
  Lanes count;
  Lanes as_written;  ///< The largest partial sum.
  Lanes squares;
  Lanes in_lanes;
  Lanes joining;
  Lanes lanes_drift;
  bool is_joining_seen = false;  ///< Then no partial sum is as written.
};

inline constexpr std::size_t rungs = 3;
using PerRung = std::array<Lanes, rungs>;

HWY_INLINE Lanes reach_of(const Course& course, const Accumulators& accumulators) {
  const Lanes reach = max(max(course.is_joining_seen ? 0 : course.as_written, sqrt(course.squares)),
                          course.in_lanes);
  return accumulators.count() == 1 ? reach : max(reach, course.joining);
}

/// An accumulator is a multiple of its gap, so a term errs by its own rounding to that gap. These
/// are the gaps that most terms meet. Among many accumulators, one may be as large as the whole.
HWY_INLINE PerRung gaps_of(const FormatInfo& format, const Course& course,
                           const Accumulators& accumulators) {
  const Lanes gap = gap_at(format, reach_of(course, accumulators));
  if (accumulators.count() == 1) return {gap, gap * 0.5, gap * 0.25};
  const double each = 1 / static_cast<double>(accumulators.count());
  const Lanes steady = min(course.in_lanes, 2 * sqrt(course.squares * course.count) * each);
  const Lanes own =
      gap_at(format, max(max(course.as_written * each, 1.5 * sqrt(course.squares * each)), steady));
  return {own, own * 0.5, gap};
}

HWY_INLINE Lanes farther(Lanes a, Lanes b) { return where(abs(a) < abs(b), b, a); }

struct ChainFigures {
  Lanes reach;
  Lanes drift;    ///< In gaps.
  Moments inner;  ///< Of the accumulators, if there are several. The rest is of their joining.
};

/// `losses` are the farthest that the terms' roundings to each of those gaps total.
HWY_INLINE ChainFigures figures_of(const Model& model, const Course& course, Lanes total,
                                   const Accumulators& accumulators, double depth,
                                   const PerRung& losses, Lanes joining_drift) {
  const Lanes reach = reach_of(course, accumulators);
  const Lanes gap = gap_at(model.format, reach);
  const Lanes drift = farther(losses[0], losses[1]);
  if (accumulators.count() == 1) {
    const Lanes in_lanes = drift_in_lanes(course.lanes_drift, gap_at(model.format, course.joining),
                                          min(course.count, depth));
    return {reach,
            farther(farther(drift, losses[2]), in_lanes) * inverse_of_power(max(gap, 0x1p-1022)),
            {0, 0, 0}};
  }
  const auto count = static_cast<double>(accumulators.count());
  const Lanes own_gap = gaps_of(model.format, course, accumulators)[0];
  const ChainErrors errors = chain_errors(
      model, course.count, farther(drift, losses[2] / count) / own_gap, infinity, true);
  Moments inner = Moments{own_variance(errors), 0, 0} + shared(errors.drift * drift_share);
  if (model.directed) inner = inner + lean_of(model, total, errors.lean);
  return {reach, joining_drift, inner * own_gap};
}

/// The running total of some terms, seen now and then.
struct Walk {
  double total = 0;
  double highest = 0;
  double lowest = 0;

  void add(const Walk& later) {
    highest = std::max(highest, total + later.highest);
    lowest = std::min(lowest, total + later.lowest);
    total += later.total;
  }
  void add(double term) { add({term, term, term}); }
  double farthest() const { return highest < -lowest ? lowest : highest; }
};

/// Of a stretch of one row.
struct Survey {
  Walk walk;
  double squares = 0;
  double sizes = 0;
  /// The totals of the declared accumulators or, if they are too many, of their groups.
  std::vector<double> parts;

  void add(const Survey& later) {
    walk.add(later.walk);
    squares += later.squares;
    sizes += later.sizes;
    parts.resize(later.parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] += later.parts[i];
  }
};

using Losses = std::array<Walk, rungs>;

/// Finds the figures of rows of one length. Lanes beyond the terms must be readable.
class Surveyor {
 public:
  Surveyor(const Model& model, Order order, std::size_t length, bool on_cores = false)
      : model_(model),
        length_(length),
        is_kahan_(order == Order::compensated()),
        depth_(static_cast<double>(depth_of(order, length))),
        accumulators_(accumulators_of(order, length, on_cores)),
        spacing_(std::clamp<std::size_t>(length / 16 / most_lanes, 1, 128) * most_lanes) {}

  /// `first` is the place of the first term in its row.
  Survey survey(std::span<const double> terms, std::size_t first = 0) const {
    Survey own;
    Lanes squares = 0;
    Lanes sizes = 0;
    for (std::size_t start = 0; start < terms.size(); start += spacing_) {
      Lanes total = 0;
      for_lanes(terms.subspan(start, std::min(spacing_, terms.size() - start)),
                [&](Lanes x) HWY_ATTR {
                  total += x;
                  squares = mul_add(x, x, squares);
                  sizes += abs(x);
                });
      own.walk.add(total_of(total));
    }
    own.squares = total_of(squares);
    own.sizes = total_of(sizes);
    if (accumulators_.count() > 1 && accumulators_.groups <= most_parts)
      total_parts(terms, first, own.parts);
    return own;
  }

  bool may_resonate(const Survey& survey) const {
    return !sees_accumulators() && !is_one_sided(survey.walk.total, survey.sizes);
  }

  Course course(const Survey& survey, Resonance resonance) const {
    // A tree may join the accumulators in strides.
    if (sees_accumulators()) resonance = resonance_of(model_, survey.parts, 1);
    std::array<double, 2> of_each_sign{};
    for (const double part : survey.parts) {
      if (sees_accumulators()) resonance.reach = std::max(resonance.reach, std::fabs(part));
      of_each_sign[part > 0 ? 1 : 0] += std::fabs(part);
    }
    resonance.joining =
        std::max(resonance.joining, survey.parts.size() <= 2 * least_resonant_terms
                                        ? std::max(of_each_sign[0], of_each_sign[1])
                                        : course_of(model_.format, survey.parts, 1, 1).reach);
    return {static_cast<double>(length_),
            std::fabs(survey.walk.farthest()),
            survey.squares,
            resonance.reach,
            resonance.joining,
            resonance.drift,
            sees_accumulators()};
  }
  PerRung gaps(const Course& course) const { return gaps_of(model_.format, course, accumulators_); }

  Losses losses(std::span<const double> terms, const PerRung& gaps) const {
    Losses all{};
    if (length_ <= short_chain || is_kahan_) return all;
    const PerRung shifts{gaps[0] * 0x1.8p52, gaps[1] * 0x1.8p52, gaps[2] * 0x1.8p52};
    const std::size_t spacing = std::max<std::size_t>(spacing_, 64);
    for (std::size_t start = 0; start < terms.size(); start += spacing) {
      PerRung lost{0, 0, 0};
      for_lanes(terms.subspan(start, std::min(spacing, terms.size() - start)),
                [&](Lanes x) HWY_ATTR {
                  for (std::size_t r = 0; r < rungs; ++r) lost[r] += x + shifts[r] - shifts[r] - x;
                });
      for (std::size_t r = 0; r < rungs; ++r) all[r].add(total_of(lost[r]));
    }
    return all;
  }

  ChainFigures figures(const Survey& survey, const Course& course, const Losses& losses) const {
    Lanes joining_drift = static_cast<double>(accumulators_.groups + accumulators_.tail) / 4;
    if (!survey.parts.empty()) {
      const std::size_t each = survey.parts.size() / accumulators_.groups;
      std::vector<double> groups(accumulators_.groups);
      for (std::size_t i = 0; i < survey.parts.size(); ++i) groups[i / each] += survey.parts[i];
      joining_drift = std::fabs(course_of(model_.format, groups, 1, 1).drift) /
                          gap_at(model_.format, reach_of(course, accumulators_)) +
                      static_cast<double>(accumulators_.tail) / 4;
    }
    return figures_of(model_, course, survey.walk.total, accumulators_, depth_,
                      {losses[0].farthest(), losses[1].farthest(), losses[2].farthest()},
                      joining_drift);
  }

  /// The errors of all the additions of a whole row, in every lane.
  Moments additions(std::span<const double> terms, const Survey& survey,
                    const Resonance& resonance = {}) const {
    if (is_kahan_) return kahans_errors(model_, survey.walk.total, survey.squares);
    const Course own = course(survey, resonance);
    const ChainFigures chain = figures(survey, own, losses(terms, gaps(own)));
    const double joined = accumulators_.joined();
    return chain.inner + additions_of(model_, survey.walk.total, joined > 0 ? joined : own.count,
                                      chain.reach, chain.drift, joined > 0 ? joined : depth_);
  }

 private:
  static constexpr std::size_t most_parts = 4096;

  bool sees_accumulators() const {
    return accumulators_.count() > 1 && accumulators_.count() <= most_parts;
  }

  void total_parts(std::span<const double> terms, std::size_t first,
                   std::vector<double>& parts) const {
    const std::size_t width = sees_accumulators() ? 1 : accumulators_.width;
    parts.resize(accumulators_.count() / width);
    for (std::size_t i = 0; i < terms.size();) {
      const std::size_t thread = (first + i) % accumulators_.count();
      const std::size_t run =
          std::min(terms.size() - i, width == 1 ? parts.size() - thread : width - thread % width);
      if (width == 1) {
        std::transform(&terms[i], &terms[i] + run, &parts[thread], &parts[thread], std::plus<>());
      } else {
        parts[thread / width] += std::reduce(&terms[i], &terms[i] + run);
      }
      i += run;
    }
  }

  const Model& model_;
  std::size_t length_;
  bool is_kahan_;
  double depth_;
  Accumulators accumulators_;
  std::size_t spacing_;  ///< Of the places where running totals are seen.
};

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
