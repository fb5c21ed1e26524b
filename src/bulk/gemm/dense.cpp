#include "bulk/gemm/dense.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bulk/gemm/dense.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef ERRBOUND_GEMM_DENSE_STRETCH
#define ERRBOUND_GEMM_DENSE_STRETCH
namespace errbound::bulk::gemm {

struct DenseCloser::Stretch {
  std::size_t size;
  const double* sums;
  const float* masses;
  const double* c;  ///< Null if there is no addend.
  const double* units;
  const double* largest;
  const double* smallest;
  const double* nonzeros;
  const double* widths;
  double* references;  ///< On entry, one term of each sum.
  double* radii;

  Charge::Rates rates;
  double per_mass;  ///< Times a column's unit.
  double beta;
  double exact_share;  ///< Of the mass, by which the terms err if no product rounds.
  double rounded_share;
  double addend_share;
  double exact_width;  ///< The products with a column this narrow do not round.
  double row_largest;

  double least_nonzeros;
  double least_factor;
  double least_addend;
  double least_mass;  ///< Times a column's largest value.
  double most_total;
  double lift;           ///< Twice that of tensor cores, or 0.
  double shift_to_grid;  ///< Adding this times a total's binade rounds to where sums are exact.
};

}  // namespace errbound::bulk::gemm
#endif

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::gemm::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Claim: with mass M, addend t and result r, the terms err by w in all. So their magnitudes total
/// at most M + |t| + w, and those of one sign (M + |t| + |r|) / 2 + w. Fewer than 16 roundings of
/// normal numbers lead from there to the radius, and one more to an end.
template <class D>
requires std::same_as < hn::TFromD<D>,
double > HWY_INLINE void close_vector(D d, const DenseCloser::Stretch& s, std::size_t j) {
  using namespace hn;
  const auto coarse = PromoteTo(d, LoadU(hn::Rebind<float, D>(), s.masses + j));
  const auto mass = Mul(Mul(coarse, Set(d, s.per_mass)), LoadU(d, s.units + j));
  const auto c = s.c != nullptr ? LoadU(d, s.c + j) : Zero(d);
  const auto addend = Mul(Set(d, s.beta), c);
  const auto result = Add(LoadU(d, s.sums + j), addend);
  const auto share = IfThenElse(Le(LoadU(d, s.widths + j), Set(d, s.exact_width)),
                                Set(d, s.exact_share), Set(d, s.rounded_share));
  const auto in_terms = MulAdd(share, mass, Mul(Set(d, s.addend_share), Abs(addend)));
  const auto all = Add(mass, Abs(addend));
  const auto larger = MulAdd(Add(all, Abs(result)), Set(d, 0.5), in_terms);
  const auto ordinary =
      Min(Mul(Set(d, s.rates.by_depth), Add(all, in_terms)), Mul(Set(d, s.rates.by_count), larger));
  const auto charge = Max(ordinary, Mul(Set(d, s.rates.in_blocks), larger));
  const auto radius = Add(Add(in_terms, charge), Set(d, s.rates.fixed));

  const auto largest = LoadU(d, s.largest + j);
  auto usual = Ge(LoadU(d, s.nonzeros + j), Set(d, s.least_nonzeros));
  usual = And(usual, Ge(LoadU(d, s.smallest + j), Set(d, s.least_factor)));
  usual = And(usual, Ge(Min(Abs(c), Abs(addend)), Set(d, s.least_addend)));
  usual = And(usual, Le(larger, Set(d, s.most_total)));
  usual = And(usual, Le(Mul(Set(d, s.lift), Max(largest, Set(d, s.row_largest))), larger));
  // The rest only keep it as sharp as the template, which may find that the terms add exactly.
  usual = And(usual, Ge(mass, Mul(Set(d, s.least_mass), largest)));
  usual = And(usual,
              Le(MulAdd(Set(d, s.exact_share), mass, in_terms), Mul(Set(d, most_doubt), radius)));
  const auto binade = And(Mul(larger, Set(d, Limits::least_total)), Set(d, detail::infinity));
  const auto shift = Mul(binade, Set(d, s.shift_to_grid));
  const auto term = LoadU(d, s.references + j);
  usual = AndNot(Eq(Sub(Add(term, shift), shift), term), usual);

  const auto padded = MulAdd(radius, Set(d, 1 + 0x1p-48), Mul(Abs(result), Set(d, 0x1p-52)));
  StoreU(result, d, s.references + j);
  StoreU(IfThenElseZero(usual, padded), d, s.radii + j);
}

void close_stretch(const DenseCloser::Stretch& given) {
  const DenseCloser::Stretch stretch = given;  // No store can change a copy.
  const hn::ScalableTag<double> d;
  std::size_t j = 0;
  for (; j + hn::Lanes(d) <= stretch.size; j += hn::Lanes(d)) close_vector(d, stretch, j);
  for (; j < stretch.size; ++j) close_vector(hn::CappedTag<double, 1>(), stretch, j);
}

}  // namespace errbound::bulk::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::gemm {
namespace {

HWY_EXPORT(close_stretch);

/// Covers two of the host's roundings, and what the dgemm may lose to underflow: a mass of f32
/// factors is at least 2^-298.
constexpr double host_share = 0x1p-51;

}  // namespace

bool DenseCloser::suits(const Problem& problem, const Totals& totals) {
  const detail::Context context(declared);
  const bool cuts_c = problem.adds() && problem.beta != 1 && context.operand() != Format::f32;
  return context.format() == Format::f32 && problem.alpha == 1 && !cuts_c && totals.is_coarse();
}

DenseCloser::DenseCloser(const Factors& factors, const Totals& totals)
    : factors_(factors),
      totals_(totals),
      beta_(factors.problem.adds() ? factors.problem.beta : 1),
      addend_share_(host_share) {
  if (beta_.written != 1) {
    // beta c errs by beta's range and by one rounding.
    const Upper width = detail::sum_up(beta_.range.hi, -beta_.range.lo);
    const Upper share = width.over(std::fabs(beta_.reference));
    addend_share_ =
        (share + (Upper(1) + share) * context_.model.operation.unit + host_share).value();
  }
  for (std::size_t j = 0; j < factors.columns.count(); ++j) {
    const Line& column = factors.columns[j];
    units_.push_back(totals.column({0, 0, j}).unit);
    largest_.push_back(column.largest);
    smallest_.push_back(column.smallest);
    nonzeros_.push_back(column.is_regular() ? column.nonzeros : 0);
    widths_.push_back(column.width());
  }
}

void DenseCloser::close(Place at, const Charge& charge, std::span<double> references,
                        std::span<double> radii) const {
  const Problem& problem = factors_.problem;
  const Line& row = factors_.rows[at.row];
  const FormatInfo& format = context_.model.format;
  const Charge::Rates rates = charge.rates();
  // With a larger charge, the limit on partial sums may be the tighter one.
  const bool is_small = addend_share_ <= 0.25 && std::max(rates.by_depth, rates.in_blocks) <= 0.25;
  if (!row.is_regular() || row.smallest < limits_.flush_below || !is_small) {
    std::fill(radii.begin(), radii.end(), 0);
    return;
  }
  factors_.columns.copy_across(at.column, row.finest, factors_.rows.values_of(at.row)[row.finest],
                               references);
  const double exact_share = totals_.growth() + host_share;
  const std::size_t least_nonzeros = problem.k - row.nonzeros / terms_per_uncertain_one;
  const Stretch stretch{
      .size = radii.size(),
      .sums = totals_.sums(at),
      .masses = totals_.coarse_masses(at),
      .c = problem.adds() ? &problem.c[at.index] : nullptr,
      .units = &units_[at.column],
      .largest = &largest_[at.column],
      .smallest = &smallest_[at.column],
      .nonzeros = &nonzeros_[at.column],
      .widths = &widths_[at.column],
      .references = references.data(),
      .radii = radii.data(),
      .rates = rates,
      .per_mass = (totals_.mass_factor() * totals_.row(at).unit).value(),
      .beta = beta_.reference,
      .exact_share = exact_share,
      .rounded_share = exact_share + context_.model.operation.unit,
      .addend_share = addend_share_,
      .exact_width = static_cast<double>(format.precision - row.width()),
      .row_largest = std::max(row.largest, limits_.lift),
      .least_nonzeros = static_cast<double>(least_nonzeros),
      // No factor is flushed, and no product underflows.
      .least_factor = std::max(limits_.flush_below, 2 * format.smallest_normal / row.smallest),
      .least_addend = problem.adds() ? 2 * limits_.lift : 0,
      .least_mass = totals_.least_mass() * row.largest,
      .most_total = format.largest / 2 / charge.reach(1),
      .lift = limits_.with_cores ? 2 * limits_.lift : 0,
      .shift_to_grid = std::ldexp(0x1.8p52, 1 - limits_.exact_bits)};
  HWY_DYNAMIC_DISPATCH(close_stretch)(stretch);
}

}  // namespace errbound::bulk::gemm
#endif
