#include <errbound/kernels/scan.hpp>

#include "cli/batch.hpp"
#include "cli/kernels/catalog.hpp"
#include "cli/kernels/row_sums.hpp"

namespace errbound::cli {
namespace {

Outcome run_sum(const Request& request, const Inputs& inputs) {
  const Shape& shape = inputs.array("x").shape();
  const std::size_t size = last_extent(shape);
  const StoredNumbers stored(inputs.array("x"), request.formats.storage);
  const bulk::sums::Rows rows{stored.values(), {}, element_count(shape) / size, size};
  if (auto outcome = add_rows_in_bulk(request, leading(shape, 1), rows)) return std::move(*outcome);
  // The argument only names the number type.
  const auto kernel = [&]<Real T>(const T&) {
    const auto x = view_as<T>(rows.a);
    std::vector<T> totals;
    for (std::size_t first = 0; first < x.size(); first += size) {
      totals.push_back(sum(size, [&](std::size_t i) { return x[first + i]; }));
    }
    return totals;
  };
  return carry_out(request, leading(shape, 1), kernel, 0.0);
}

Outcome run_scan(const Request& request, const Inputs& inputs) {
  const Array& x = inputs.array("x");
  const auto kernel = [&x]<Real T>(std::span<const T> all) {
    return for_each_row(all, last_extent(x.shape()), kernels::scan<T>);
  };
  return carry_out(request, x.shape(), kernel, x.rounded_to(request.formats.storage));
}

}  // namespace

BuiltIn sum_kernel() {
  return {.name = "sum",
          .summary = "the sum along the last axis",
          .parameters = {{"x", Parameter::Kind::data, "an array"}},
          .outputs = {"result"},
          .run = run_sum,
          .range_form = RangeForm::sum};
}

BuiltIn scan_kernel() {
  return {.name = "scan",
          .summary = "the inclusive prefix sums along the last axis",
          .parameters = {{"x", Parameter::Kind::data, "an array"}},
          .outputs = {"result"},
          .run = run_scan,
          .range_form = RangeForm::scan};
}

}  // namespace errbound::cli
