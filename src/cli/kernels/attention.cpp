#include <algorithm>

#include "cli/kernels/slips.hpp"
#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

/// How a kernel may depart from its declaration. By default it does not.
struct AttentionSlip {
  int extra_keys = 0;
  bool drops_mask = false;
  std::optional<std::size_t> divisor{};  ///< Of the scores.
  bool swaps_layout = false;
};

constexpr std::array<std::string_view, 2> layouts{"bhsd", "bshd"};

/// Whether the tokens' axis comes before the heads'.
bool has_tokens_first(const Inputs& inputs) { return inputs.flag("layout", false); }

std::string declare_layout(bool tokens_first) {
  return tokens_first ? "the layout [batch, seq, heads, d]; declare layout=bshd"
                      : "the layout [batch, heads, seq, d]; declare layout=bhsd";
}

constexpr std::string_view transposed_result =
    "a result whose heads and seq are swapped; give it in the layout of q";

/// From a layout to [..., heads, tokens, width], or back.
Shape by_head(Shape shape, bool tokens_first) {
  if (tokens_first && shape.size() >= 3) std::swap(shape.end()[-3], shape.end()[-2]);
  return shape;
}

/// That of the scores. A vector is one row.
Shape scores_of(const Inputs& inputs, bool tokens_first) {
  const auto shape = [&](std::string_view name) {
    if (tokens_first && inputs.array(name).shape().size() < 3) {
      inputs.refuse(inputs.describe(name) + ", but layout=bshd needs an axis of heads");
    }
    return by_head(inputs.array(name).shape(), tokens_first);
  };
  const Shape q = shape("q");
  const Shape k = shape("k");
  const Shape v = shape("v");
  std::optional<Shape> batch = detail::common_shape({leading(q, 2), leading(k, 2)});
  if (!batch || last_extent(q) != last_extent(k)) inputs.refuse_shapes("q", "k");
  batch = detail::common_shape({*batch, leading(v, 2)});
  if (!batch || last_extent(k, 1) != last_extent(v, 1)) inputs.refuse_shapes("k", "v");
  return appended(*batch, {last_extent(q, 1), last_extent(k, 1)});
}

/// That of the result. Throws Error unless the arrays and the given result fit the layout.
Shape result_of(const Request& request, const Inputs& inputs, bool tokens_first,
                bool is_transposed = false) {
  const Shape scores = scores_of(inputs, tokens_first);
  side_tensor(request, inputs, "mask", scores);
  Shape shape =
      by_head(appended(leading(scores, 1), {last_extent(inputs.array("v").shape())}), tokens_first);
  if (request.check_shape) request.check_shape(by_head(shape, is_transposed));
  return shape;
}

bool fits_layout(const Request& request, const Inputs& inputs, bool tokens_first,
                 bool is_transposed = false) {
  try {
    result_of(request, inputs, tokens_first, is_transposed);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void require_additive(const Inputs& inputs, const StoredTensor& mask) {
  const auto is_binary = [](auto values) {
    const auto zeros = std::count(values.begin(), values.end(), 0);
    const auto ones = std::count(values.begin(), values.end(), 1);
    return zeros > 0 && ones > 0 && zeros + ones == std::ssize(values);
  };
  if (!std::visit(is_binary, mask.numbers->values())) return;
  inputs.refuse(inputs.array("mask").origin() +
                " holds only 0 and 1, but a mask is added to the scores: write 0 for a key that is "
                "seen and -inf for one that is hidden, or save it as bool");
}

Outcome run_attention_with(AttentionSlip slip, const Request& request, const Inputs& inputs) {
  const bool tokens_first = has_tokens_first(inputs) != slip.swaps_layout;
  const Shape scores = scores_of(inputs, tokens_first);
  const Format format = request.formats.storage;
  const bool causal = inputs.flag("causal", false);
  if (inputs.has("offset") && !causal) inputs.refuse("offset applies only with causal=1");
  const std::size_t offset = inputs.has("offset") ? inputs.count("offset") : 0;
  // Most 16-bit kernels round them, and tensor cores take both factors in one format.
  const bool rounds = inputs.flag("round_p", format == Format::f16 || format == Format::bf16 ||
                                                 !request.arithmetic.profile.tensor_cores.empty());
  const StoredTensor masks = side_tensor(request, inputs, "mask", scores);
  const bool is_boolean = inputs.has("mask") && inputs.array("mask").is_boolean();
  if (masks.numbers && !is_boolean) require_additive(inputs, masks);
  const std::size_t width = last_extent(inputs.array("q").shape());
  const auto kernel = [&]<Real T>(auto q, auto k, auto v, auto mask, const T& scale) {
    Attention<T> options{
        .causal = causal && !slip.drops_mask,
        .offset = offset,
        .mask = if_given(is_boolean ? where(mask, 0, -__builtin_huge_val()) : mask),
        .probabilities = rounds ? format : request.formats.compute,
        .passes = passes_of(inputs)};
    if (inputs.has("scale")) options.scale = scale;
    if (slip.divisor) options.scale = T(1) / T(*slip.divisor);
    options.offset.value += slip.extra_keys;
    const auto swapped = [&](const Tensor<T>& x) { return tokens_first ? swapaxes(x, -3, -2) : x; };
    return swapped(attention(swapped(q), swapped(k), swapped(v), options));
  };
  const Shape shape = result_of(request, inputs, tokens_first);
  const std::size_t columns = last_extent(inputs.array("v").shape());
  Outcome outcome = carry_out_on_tensors(
      request, shape, scores.back() * (width + columns + terms_per_exponential) / columns, kernel,
      data_tensor(request, inputs, "q"), data_tensor(request, inputs, "k"),
      data_tensor(request, inputs, "v"), masks,
      inputs.has("scale") ? inputs.scalar("scale", scalar_format(request)) : 1);
  if (!holds(format, request.formats.compute)) {
    const std::string narrow(name(format));
    if (rounds) {
      outcome.tolerance.arithmetic += ", probabilities in " + narrow;
    } else if (!inputs.has("round_p")) {
      outcome.tolerance.caveats.push_back("if the kernel rounds the probabilities to " + narrow +
                                          ", declare round_p=1");
    }
  }
  return outcome;
}

Outcome run_attention(const Request& request, const Inputs& inputs) {
  const bool tokens_first = has_tokens_first(inputs);
  try {
    return run_attention_with({}, request, inputs);
  } catch (const Error& error) {
    if (fits_layout(request, inputs, tokens_first)) throw;
    if (fits_layout(request, inputs, !tokens_first)) {
      throw Error(
          fmt::format("{}; the shapes fit {}", error.what(), declare_layout(!tokens_first)));
    }
    if (!fits_layout(request, inputs, tokens_first, true)) throw;
    throw Error(fmt::format("{}; its shape fits {}", error.what(), transposed_result));
  }
}

std::vector<std::string> attention_causes(const Request& request, const Inputs& inputs,
                                          const detail::Evidence& evidence) {
  const bool own_layout = has_tokens_first(inputs);
  Slips slips(evidence);
  const auto attempt = [&](AttentionSlip slip, const std::string& cause) {
    const Outcome outcome = run_attention_with(slip, request, inputs);
    const Output& values = request.goal == Goal::replay ? outcome.replay.outputs.front().output
                                                        : outcome.tolerance.outputs.front();
    slips.attempt(cause, [&](std::size_t i) {
      return detail::Prediction{detail::Bits(values[i].reference), evidence.allowance(i)};
    });
  };
  if (inputs.flag("causal", false)) {
    attempt({.extra_keys = 1}, "a causal mask that shows each query one key too many");
    attempt({.drops_mask = true}, "attention without the causal mask");
    if (inputs.has("offset") && inputs.count("offset") > 0) {
      attempt({.extra_keys = -1}, "a causal mask that shows each query one key too few");
    }
  }
  attempt({.divisor = 1}, "scores that are not scaled");
  attempt({.divisor = last_extent(inputs.array("q").shape())},
          "scores that are divided by d, not by its root");
  if (fits_layout(request, inputs, !own_layout)) {
    attempt({.swaps_layout = true}, declare_layout(!own_layout));
  }
  if (const Shape& shape = evidence.output().shape;
      shape.size() >= 3 && by_head(shape, true) == shape) {
    const detail::Arrangement swap = detail::swapping(shape, -3, -2).arrangement;
    slips.attempt(std::string(transposed_result), [&](std::size_t i) {
      const auto source = static_cast<std::size_t>(swap.source_of(i));
      return detail::Prediction{evidence.reference(source), evidence.allowance(source)};
    });
  }
  return slips.cause();
}

}  // namespace

BuiltIn attention_kernel() {
  using enum Parameter::Kind;
  return {
      .name = "attention",
      .summary = "softmax(q k^T / sqrt(d)) v, two-pass or online",
      .parameters =
          {{"q", data, "queries by d, after any batch dimensions"},
           {"k", data, "keys by d"},
           {"v", data, "keys by any width"},
           {"layout", other, "optional: bshd for [batch, seq, heads, d]; bhsd by default", layouts},
           {"causal", other, "optional: 1 if query i sees only the keys up to i + offset"},
           {"offset", other, "optional: 0 by default"},
           {"mask", side, "optional: queries by keys; added to the scores, or bool: true if seen"},
           {"scale", other, "optional: in place of 1 / sqrt(d)"},
           {"round_p", other, "optional: 0 if the probabilities are never rounded to --format"},
           {"online", other, "optional: 0 if the kernel finds the maximum first"}},
      .run = run_attention,
      .own_causes = attention_causes,
      .tighter = two_passes};
}

}  // namespace errbound::cli
