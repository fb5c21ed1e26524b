// A wrong variance scales each row, apart from beta, by a factor of its own.

#include "cli/kernels/variance_slips.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numeric>

#include "cli/batch.hpp"

namespace errbound::cli {
namespace {

class NormalisedRows {
 public:
  struct Row {
    double mean_square;
    double variance;
    double factor;  ///< That brings the reference nearest to the result.
  };

  NormalisedRows(const detail::Evidence& evidence, std::span<const double> x,
                 std::span<const double> beta)
      : evidence_(evidence), beta_(beta), width_(last_extent(evidence.output().shape)) {
    const auto size = static_cast<long double>(width_);
    for (std::size_t first = 0; first < x.size(); first += width_) {
      const std::span<const double> row = x.subspan(first, width_);
      const long double mean = std::accumulate(row.begin(), row.end(), 0.0L) / size;
      long double variance = 0;
      double along = 0;
      double length = 0;
      for (std::size_t i = first; i < first + width_; ++i) {
        variance += (x[i] - mean) * (x[i] - mean) / size;
        along += (evidence[i].value.value() - addend(i)) * normalised(i);
        length += normalised(i) * normalised(i);
      }
      rows_.push_back({static_cast<double>(variance + mean * mean), static_cast<double>(variance),
                       length == 0 ? 1 : along / length});
    }
  }

  const std::vector<Row>& rows() const { return rows_; }
  double width() const { return static_cast<double>(width_); }

  template <std::invocable<const Row&> Factor>
  bool are_scaled_by(const Factor& factor_of) const {
    const auto predict = [&](std::size_t i) {
      const double factor = factor_of(rows_[i / width_]);
      return detail::Prediction{
          detail::Bits(normalised(i) * factor + addend(i)),
          detail::Bits(evidence_.allowance(i).value() * std::max(1.0, factor))};
    };
    return evidence_.fit(predict).explains();
  }

 private:
  double addend(std::size_t i) const { return beta_.empty() ? 0 : beta_[i % width_]; }
  double normalised(std::size_t i) const { return evidence_.reference(i).value() - addend(i); }

  const detail::Evidence& evidence_;
  std::span<const double> beta_;
  std::size_t width_;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<std::string> variance_slips(const detail::Evidence& evidence, std::span<const double> x,
                                        std::span<const double> beta, double eps, Format compute) {
  using Row = NormalisedRows::Row;
  const NormalisedRows all(evidence, x, beta);
  const double n = all.width();
  std::vector<std::string> causes;
  const auto try_divisor = [&](const std::string& cause, const auto& divisor) {
    const auto factor = [&](const Row& row) {
      return std::sqrt(row.variance + eps) / divisor(row.variance);
    };
    if (all.are_scaled_by(factor)) causes.push_back("the result matches " + cause);
  };
  try_divisor("a variance over n - 1", [&](double v) { return std::sqrt(v * n / (n - 1) + eps); });
  try_divisor("eps outside the square root", [&](double v) { return std::sqrt(v) + eps; });
  try_divisor("a formula without eps", [](double v) { return std::sqrt(v); });
  if (!causes.empty()) return causes;
  // Each of its two terms errs by up to n + 2 roundings of the mean square, the squared mean twice.
  const auto is_within_one_pass = [&](const Row& row) {
    const double reach = 1.5 * (n + 2) * info(compute).epsilon * row.mean_square;
    const double right = row.variance + eps;
    // Only a variance that came out negative gives NaN.
    if (std::isnan(row.factor)) return right < reach;
    return row.factor > 0 && std::fabs(right / (row.factor * row.factor) - right) <= reach;
  };
  if (std::all_of(all.rows().begin(), all.rows().end(), is_within_one_pass) &&
      all.are_scaled_by([](const Row& row) { return row.factor; })) {
    causes.emplace_back(
        "each row has a variance that is off by no more than mean square minus squared mean can "
        "be; take it in two passes");
  }
  return causes;
}

}  // namespace errbound::cli
