#include "cli/kernels/bf16_factors.hpp"
#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

/// All the extents but the last. A row and a column of one length are two vectors.
Shape rows_of(const Inputs& inputs) {
  const Shape& a = inputs.array("a").shape();
  const Shape& b = inputs.array("b").shape();
  if (a == b) return leading(a, 1);
  if (detail::squeezed(a) != detail::squeezed(b)) inputs.refuse_shapes("a", "b");
  return leading(detail::squeezed(a), 1);
}

Outcome run_dot(const Request& given, const Inputs& inputs) {
  const Request request = for_factors(given, inputs.array("a"), inputs.array("b"));
  const Shape shape = rows_of(inputs);
  const Shape both = appended(shape, {inputs.array("a").size() / element_count(shape)});
  StoredTensor starts;
  // One number is a scalar, which also stands for its written value.
  const bool is_shared = inputs.has("c") && inputs.array("c").shape().empty();
  if (inputs.has("c") && !is_shared) {
    const Array& c = inputs.array("c");
    if (c.size() > 1 && c.size() != element_count(shape)) {
      inputs.refuse(inputs.describe("c") + ", but the result has " + detail::describe(shape));
    }
    starts = side_tensor(request, inputs, "c", c.shape()).shaped(c.size() == 1 ? Shape{} : shape);
  }
  const auto kernel = [is_shared](auto a, auto b, auto per_row, const auto& shared) {
    return is_shared ? dot(a, b, shared) : per_row.size() > 0 ? dot(a, b, per_row) : dot(a, b);
  };
  return carry_out_on_tensors(request, shape, both.back(), kernel,
                              data_tensor(request, inputs, "a").shaped(both),
                              data_tensor(request, inputs, "b").shaped(both), starts,
                              is_shared ? inputs.scalar("c", scalar_format(request)) : 0);
}

}  // namespace

BuiltIn dot_kernel() {
  using enum Parameter::Kind;
  return {.name = "dot",
          .summary = "the dot product of two vectors, or of each row of two matrices",
          .parameters = {{"a", data, "a vector or a matrix"},
                         {"b", data, "shaped like a"},
                         {"c", side, "optional: a start value, or one for each row"}},
          .run = run_dot};
}

}  // namespace errbound::cli
