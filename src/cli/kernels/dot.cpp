#include <errbound/kernels/dot.hpp>

#include "cli/batch.hpp"
#include "cli/kernels/catalog.hpp"

namespace errbound::cli {
namespace {

/// All the extents but the last. A row and a column of one length are two vectors.
Shape rows_of(const Inputs& inputs) {
  const Shape& a = inputs.array("a").shape();
  const Shape& b = inputs.array("b").shape();
  if (a == b) return leading(a, 1);
  if (detail::squeezed(a) != detail::squeezed(b)) {
    inputs.refuse(inputs.describe("a") + ", but " + inputs.describe("b"));
  }
  return leading(detail::squeezed(a), 1);
}

Outcome run_dot(const Request& request, const Inputs& inputs) {
  const Shape shape = rows_of(inputs);
  const std::size_t rows = element_count(shape);
  const std::vector<double> a = inputs.array("a").rounded_to(request.formats.storage);
  const std::vector<double> b = inputs.array("b").rounded_to(request.formats.storage);
  std::vector<double> starts;
  if (inputs.has("c"))
    starts = inputs.array("c").rounded_to(side_format(request, inputs.array("c")));
  if (starts.size() > 1 && starts.size() != rows) {
    inputs.refuse(inputs.describe("c") + ", but the result has " + detail::describe(shape));
  }
  const bool start_is_scalar = inputs.has("c") && inputs.array("c").shape().empty();
  const double start = start_is_scalar ? inputs.scalar("c", scalar_format(request)) : 0;
  const auto kernel = [&]<Real T>(auto x, auto y, std::span<const T> per_row, const T& shared) {
    return kernels::dot_rows(x, y, start_is_scalar ? std::span(&shared, 1) : per_row, rows);
  };
  return carry_out(request, shape, kernel, lazy(a), lazy(b), starts, start);
}

}  // namespace

BuiltIn dot_kernel() {
  using enum Parameter::Kind;
  return {.name = "dot",
          .summary = "the dot product of two vectors, or of each row of two matrices",
          .parameters = {{"a", data, "a vector or a matrix"},
                         {"b", data, "shaped like a"},
                         {"c", side, "optional: a start value, or one for each row"}},
          .outputs = {"result"},
          .run = run_dot,
          .range_form = RangeForm::dot};
}

}  // namespace errbound::cli
