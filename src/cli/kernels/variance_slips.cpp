// A wrong variance scales each row, apart from beta, by a factor of its own.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "cli/kernels/slips.hpp"
#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

class NormalisedRows {
 public:
  struct Row {
    double mean_square;
    double variance;
    double factor;  ///< That brings the reference nearest to the result.
  };

  NormalisedRows(const Request& request, const Inputs& inputs, const detail::Evidence& evidence,
                 bool subtracts_mean)
      : evidence_(evidence) {
    const StoredTensor stored = data_tensor(request, inputs, "x");
    const std::vector<double> x = inputs.array("x").rounded_to(stored.format);
    const detail::Arrangement by_rows =
        detail::moving_axis("norm", stored.shape, axis_of(inputs, stored), -1).arrangement;
    width_ = by_rows.axes.back().extent;
    stride_ = static_cast<std::size_t>(by_rows.axes.back().stride);
    if (inputs.has("beta")) {
      beta_ = inputs.array("beta").rounded_to(side_format(request, inputs.array("beta")));
    }
    const auto size = static_cast<long double>(width_);
    for (std::size_t row = 0; row < x.size() / width_; ++row) {
      const auto first = static_cast<std::size_t>(by_rows.source_of(row * width_));
      const std::size_t end = first + width_ * stride_;
      long double total = 0;
      for (std::size_t i = first; i < end; i += stride_) total += x[i];
      const long double mean = subtracts_mean ? total / size : 0;
      long double variance = 0;
      double along = 0;
      double length = 0;
      for (std::size_t i = first; i < end; i += stride_) {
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

  detail::Prediction scaled(std::size_t i, double factor) const {
    return {detail::Bits(normalised(i) * factor + addend(i)),
            detail::Bits(evidence_.allowance(i).value() * std::max(1.0, factor))};
  }
  const Row& row_of(std::size_t i) const {
    return rows_[i / stride_ / width_ * stride_ + i % stride_];
  }

 private:
  double addend(std::size_t i) const { return beta_[i / stride_ % beta_.size()]; }
  double normalised(std::size_t i) const { return evidence_.reference(i).value() - addend(i); }

  const detail::Evidence& evidence_;
  std::vector<double> beta_{0};  ///< One, or one for each place in a row.
  std::size_t width_;
  std::size_t stride_;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<std::string> variance_slips(const Request& request, const Inputs& inputs,
                                        const detail::Evidence& evidence, bool subtracts_mean) {
  using Row = NormalisedRows::Row;
  const NormalisedRows all(request, inputs, evidence, subtracts_mean);
  const double eps = inputs.scalar("eps", scalar_format(request));
  const double n = all.width();
  Slips slips(evidence);
  const auto try_divisor = [&](const std::string& cause, const auto& divisor) {
    slips.attempt(cause, [&](std::size_t i) {
      const double variance = all.row_of(i).variance;
      return all.scaled(i, std::sqrt(variance + eps) / divisor(variance));
    });
  };
  try_divisor("a variance over n - 1", [&](double v) { return std::sqrt(v * n / (n - 1) + eps); });
  try_divisor("eps outside the square root", [&](double v) { return std::sqrt(v) + eps; });
  try_divisor("a formula without eps", [](double v) { return std::sqrt(v); });
  // The defaults of common models.
  for (const double usual : {1e-6, 1e-5, 1e-3}) {
    try_divisor(fmt::format("an eps of {}", usual), [&](double v) { return std::sqrt(v + usual); });
  }
  std::vector<std::string> causes = slips.cause();
  // Without cancellation one pass errs as two do.
  const auto cancels = [](const Row& row) { return row.mean_square > 16 * row.variance; };
  if (!causes.empty() || std::none_of(all.rows().begin(), all.rows().end(), cancels)) return causes;
  // Each of its two terms errs by up to n + 2 roundings of the mean square, the squared mean twice.
  const auto is_within_one_pass = [&](const Row& row) {
    const double reach = 1.5 * (n + 2) * info(request.formats.compute).epsilon * row.mean_square;
    const double right = row.variance + eps;
    // Only a variance that came out negative gives NaN.
    if (std::isnan(row.factor)) return right < reach;
    return row.factor > 0 && std::fabs(right / (row.factor * row.factor) - right) <= reach;
  };
  if (std::all_of(all.rows().begin(), all.rows().end(), is_within_one_pass) &&
      evidence.fit([&](std::size_t i) { return all.scaled(i, all.row_of(i).factor); }).explains()) {
    causes.emplace_back(
        "each row has a variance that is off by no more than mean square minus squared mean can "
        "be; take it in two passes");
  }
  return causes;
}

}  // namespace errbound::cli
