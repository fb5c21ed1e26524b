#include "bulk/gemm/totals.hpp"

#include <bit>
#include <concepts>
#include <utility>

namespace errbound::bulk::gemm {
namespace {

/// The sgemm of this many terms errs by 0.2% at most. Longer sums take a dgemm.
constexpr std::size_t longest_coarse_sum = 1 << 14;

/// For the sgemm, each line's largest magnitude is scaled into the binade of the first, and smaller
/// ones than the second are raised to it. So nothing in it overflows or underflows.
constexpr double coarse_top = 0x1p50;
constexpr double coarse_bottom = 0x1p-60;

/// The stored values as doubles. Only floats are copied.
class Doubles {
 public:
  explicit Doubles(const Lines& lines) {
    if (const auto* own = std::get_if<std::span<const double>>(&lines.values())) {
      values_ = own->data();
    } else {
      copy_ = changed<double>(lines, [](std::size_t, double x) { return x; });
      values_ = &copy_[0];
    }
  }
  const double* data() const { return values_; }

 private:
  Scratch<double> copy_;
  const double* values_;
};

std::vector<Extent> extents_of(const Lines& lines) {
  std::vector<Extent> extents(lines.count());
  for (std::size_t i = 0; i < extents.size(); ++i) {
    extents[i].total = detail::real_sum(lines[i].total, lines.length());
    extents[i].largest = lines[i].largest;
  }
  return extents;
}

Scratch<float> coarse_magnitudes(const Lines& lines, std::vector<Extent>& extents) {
  std::vector<double> scales(lines.count());
  for (std::size_t i = 0; i < scales.size(); ++i) {
    extents[i].unit = lines[i].top() / coarse_top;
    scales[i] = 1 / extents[i].unit;
  }
  return changed<float>(lines, [scale = scales.data()](std::size_t line, double x) {
    // Only irregular lines meet the upper limit.
    const double size = std::min(2 * coarse_top, std::fabs(x) * scale[line]);
    return static_cast<float>(std::max(size, x == 0 ? 0 : coarse_bottom));
  });
}

/// Each value is its leading part plus its rest, exactly. A line's leading parts are multiples of
/// one power of two, and at most 2^bits times that.
struct Parts {
  Parts(const Lines& lines, int bits, std::vector<Extent>& extents)
      : leading(lines.size()), rests(lines.size()) {
    std::vector<double> shifts(lines.count());
    for (std::size_t i = 0; i < shifts.size(); ++i) {
      const double step = std::ldexp(lines[i].top(), 1 - bits);
      shifts[i] = 0x1.8p52 * step;
      extents[i].remainder = std::ilogb(step) <= lines[i].grain ? 0 : step / 2;
    }
    lines.for_each([&](std::size_t line, std::size_t, std::size_t index, double x) {
      const double part = x + shifts[line] - shifts[line];
      leading[index] = part;
      rests[index] = x - part;
    });
  }

  Scratch<double> leading;
  Scratch<double> rests;
};

/// The ends of each factor's range that are farthest from 0, and nearest. No range has both signs.
struct Ends {
  Ends(const Lines& lines, std::vector<Extent>& extents)
      : outer(lines.size()), inner(lines.size()) {
    lines.for_each([&](std::size_t line, std::size_t, std::size_t index, double x) {
      const Range range = factor_range(x);
      outer[index] = x < 0 ? range.lo : range.hi;
      inner[index] = x < 0 ? range.hi : range.lo;
      Extent& extent = extents[line];
      extent.is_cut = extent.is_cut || !range.is(x);
      extent.largest = std::max(extent.largest, std::fabs(outer[index]));
      if (!range.is_finite()) extent.largest = detail::infinity;
    });
  }

  void drop_signs(const Lines& lines) {
    lines.for_each([&](std::size_t, std::size_t, std::size_t index, double) {
      outer[index] = std::fabs(outer[index]);
      inner[index] = std::fabs(inner[index]);
    });
  }

  Scratch<double> outer;
  Scratch<double> inner;
};

}  // namespace

Totals::Totals(const Factors& factors)
    : factors_(factors),
      rows_(extents_of(factors.rows)),
      columns_(extents_of(factors.columns)),
      sum_(factors.problem.size()),
      growth_(blas_growth<double>(factors.problem.k)),
      rest_growth_(blas_growth<double>(2 * factors.problem.k)),
      floor_(static_cast<double>(8 * factors.problem.k) * detail::least_normal_double),
      mass_factor_(Upper(1) + growth_) {
  const detail::Context context(declared);
  const bool has_mass = cut_format(context) && multiply_cuts();
  const bool is_coarse = !has_mass && factors.problem.k <= longest_coarse_sum;
  if (!has_mass && !is_coarse) multiply_magnitudes();
  // The threads of OpenMP and of the BLAS spin for a while after their work, so each get theirs in
  // one stretch.
  Scratch<float> a;
  Scratch<float> b;
  if (is_coarse) {
    a = coarse_magnitudes(factors.rows, rows_);
    b = coarse_magnitudes(factors.columns, columns_);
    coarse_mass_ = Scratch<float>(factors.problem.size());
  }
  if (context.format() == Format::f64) {
    multiply_in_parts();
  } else {
    multiply(factors.problem, Doubles(factors.rows).data(), Doubles(factors.columns).data(), sum_);
  }
  if (!is_coarse) return;
  multiply(factors.problem, &a[0], &b[0], coarse_mass_);
  // A term meets k roundings there, and those of its two factors.
  mass_factor_ = Upper(1) + blas_growth<float>(factors.problem.k + 2);
  // Raising adds at most 4 bottom top to a term. Beside this mass, that is 0.1%.
  least_mass_ = static_cast<double>(factors.problem.k) * 0x1p12 * coarse_bottom / coarse_top;
}

/// Claim: the product of the leading parts is exact, since k 2^(2 bits) <= 2^53 (Ozaki, Ogita,
/// Oishi and Rump, Numerical Algorithms 59, 2012). Only the two small products that remain are
/// rounded.
void Totals::multiply_in_parts() {
  const Problem& problem = factors_.problem;
  const int bits = (53 - static_cast<int>(std::bit_width(problem.k - 1))) / 2;
  const Parts a(factors_.rows, bits, rows_);
  const Parts b(factors_.columns, bits, columns_);
  const Doubles whole(factors_.columns);
  rest_ = Scratch<double>(problem.size());
  multiply(problem, &a.leading[0], &b.leading[0], sum_);
  multiply(problem, &a.leading[0], &b.rests[0], rest_);
  multiply(problem, &a.rests[0], whole.data(), rest_, Into::add);
}

void Totals::multiply_magnitudes() {
  const auto magnitude = [](std::size_t, double x) { return std::fabs(x); };
  mass_ = Scratch<double>(factors_.problem.size());
  multiply(factors_.problem, &changed<double>(factors_.rows, magnitude)[0],
           &changed<double>(factors_.columns, magnitude)[0], mass_);
}

/// False if no cut changes a value.
bool Totals::multiply_cuts() {
  Ends a(factors_.rows, rows_);
  Ends b(factors_.columns, columns_);
  const auto is_cut = [](const Extent& extent) { return extent.is_cut; };
  if (std::none_of(rows_.begin(), rows_.end(), is_cut) &&
      std::none_of(columns_.begin(), columns_.end(), is_cut)) {
    return false;
  }
  const Problem& problem = factors_.problem;
  for (Scratch<double>* own : {&outer_sum_, &inner_sum_, &mass_, &inner_mass_}) {
    *own = Scratch<double>(problem.size());
  }
  multiply(problem, &a.outer[0], &b.outer[0], outer_sum_);
  multiply(problem, &a.inner[0], &b.inner[0], inner_sum_);
  a.drop_signs(factors_.rows);
  b.drop_signs(factors_.columns);
  multiply(problem, &a.outer[0], &b.outer[0], mass_);
  multiply(problem, &a.inner[0], &b.inner[0], inner_mass_);
  return true;
}

/// Claim: the sum is highest where the positive products take their outer ends and the negative
/// ones their inner ends. Each of those totals is half of a mass plus or minus a sum. `error` is
/// that of one dgemm, so two such halves err by twice that. Since it is at least 2^-51 of the mass,
/// four times more cover the reference's low part and the roundings here.
Sums Totals::with_cuts(Place at, Sums sums, Upper error) const {
  const std::size_t i = at.index;
  const double radius = (mass_[i] - inner_mass_[i]) / 2;
  const double shift = (outer_sum_[i] + inner_sum_[i]) / 2 - sums.reference.high;
  const Upper margin = Upper(6) * error;
  sums.over = Upper(std::max(radius + shift, 0.0)) + margin;
  sums.under = Upper(std::max(radius - shift, 0.0)) + margin;
  const Upper both = Upper(mass_[i]) + error + error;
  sums.positive = both.beyond(-outer_sum_[i]) * 0.5;
  sums.negative = both.beyond(outer_sum_[i]) * 0.5;
  sums.doubt = 2 * margin.value();
  return sums;
}

}  // namespace errbound::bulk::gemm
