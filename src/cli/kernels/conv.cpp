#include "cli/kernels/bf16_factors.hpp"
#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

constexpr std::array<std::string_view, 3> conv_algorithms{"direct", "winograd", "fft"};

Outcome run_conv(const Request& given, const Inputs& inputs) {
  const Request request = for_factors(given, inputs.array("x"), inputs.array("w"));
  const StoredTensor x = data_tensor(request, inputs, "x");
  const StoredTensor w = data_tensor(request, inputs, "w");
  const auto list = [&](std::string_view name, int otherwise) {
    return inputs.has(name) ? Integers(inputs.integers(name)) : Integers(otherwise);
  };
  const detail::Sliding sliding{list("stride", 1), list("padding", 0), list("dilation", 1)};
  const std::int64_t groups = inputs.has("groups") ? inputs.integer("groups") : 1;
  const detail::Patches plan = detail::patches_of(x.shape, w.shape, sliding, groups);
  const auto algorithm =
      static_cast<ConvAlgorithm>(inputs.has("algorithm") ? inputs.integer("algorithm") : 0);
  if (inputs.has("tile") && algorithm != ConvAlgorithm::winograd) {
    inputs.refuse("tile is for algorithm=winograd");
  }
  if (request.partials && algorithm != ConvAlgorithm::direct)
    inputs.refuse("--partials is for algorithm=direct, since a transform enlarges what they lose");
  const auto kernel = [&]<Real T>(const Tensor<T>& image, const Tensor<T>& weights,
                                  const Tensor<T>& bias) {
    const auto sums = [&](const Summands<T>& own) {
      Convolution<T> options{if_given(own.stored(bias)), sliding.stride, sliding.padding,
                             sliding.dilation, groups};
      options.algorithm = algorithm;
      if (inputs.has("tile")) options.tile = inputs.integer("tile");
      return conv(own.factor(image), own.stored(weights), options);
    };
    return with_partials<T>(request.partials, detail::SumSize::of_product(plan.of_w.shape[1]),
                            sums);
  };
  return carry_out_on_tensors(request, plan.shape, plan.of_w.shape[1], kernel, x, w,
                              side_tensor(request, inputs, "bias", {w.shape.front()}));
}

}  // namespace

BuiltIn conv_kernel() {
  using enum Parameter::Kind;
  return {
      .name = "conv",
      .summary = "a convolution over 1 to 3 axes, in PyTorch's layout",
      .parameters = {{"x", data, "[batch, channels, ...], or without the batch"},
                     {"w", data, "[filters, channels / groups, ...], not flipped"},
                     {"bias", side, "optional: one for each filter"},
                     {"stride", list, "optional: 1 by default; 2,1 gives one for each axis"},
                     {"padding", list, "optional: the zeros at each end, 0 by default"},
                     {"dilation", list, "optional: 1 by default"},
                     {"groups", other, "optional: 1 by default"},
                     {"algorithm", other, "optional: direct, the default, winograd or fft",
                      conv_algorithms},
                     {"tile", other,
                      "optional: the most inputs along an axis of Winograd's tile, 8 by default"}},
      .run = run_conv,
      .takes_partials = true};
}

}  // namespace errbound::cli
