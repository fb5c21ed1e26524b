// Tensors against numpy's conventions, and against plain loops in long double.

#include <errbound/tensor.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <tuple>
#include <vector>

#include <doctest/doctest.h>

#include <errbound/kernels/gemm.hpp>

#include "support/messages.hpp"

namespace errbound::test::twins {
namespace {

using Plain = Tensor<double>;
using Values = std::vector<double>;
using Truth = std::vector<long double>;

constexpr double inf = std::numeric_limits<double>::infinity();

/// numpy's arange(n).reshape(shape).
Plain counting(const Shape& shape) {
  Values values(element_count(shape));
  std::iota(values.begin(), values.end(), 0);
  return {values, shape};
}

std::vector<float> drawn(std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(size);
  for (float& value : values) value = static_cast<float>(random() % (1 << 24)) / (1 << 23) - 1;
  return values;
}

Plain drawn_as(const Shape& shape, unsigned seed) {
  const std::vector<float> values = drawn(element_count(shape), seed);
  return {Values(values.begin(), values.end()), shape};
}

void check_is(const Plain& x, const Shape& shape, const Values& values) {
  CHECK(x.shape() == shape);
  CHECK(x.elements() == values);
}

void check_near(const Plain& x, const Truth& truth) {
  const Values values = x.elements();
  REQUIRE(values.size() == truth.size());
  for (std::size_t i = 0; i < truth.size(); ++i) CHECK(std::fabs(values[i] - truth[i]) < 1e-13L);
}

/// The bounds hold the truth, and are no wider than this.
void check_holds(const Output& output, const Truth& truth, double width) {
  REQUIRE(output.size() == truth.size());
  for (std::size_t i = 0; i < truth.size(); ++i) {
    CHECK((output[i].lo <= truth[i] && truth[i] <= output[i].hi));
    CHECK(std::fabs(output[i].reference - truth[i]) < 1e-13L);
    CHECK(half_width(output[i]) < width);
  }
}

Truth softmax_of(Truth row) {
  long double total = 0;
  for (long double& value : row) total += value = std::exp(value);
  for (long double& value : row) value /= total;
  return row;
}

struct Layer {
  int groups, stride, padding, dilation;
  bool transposed;
};

/// PyTorch's definition on 2 images of 4 channels, 5 by 6, with 6 filters of 2 by 3. Each pair of a
/// wide place and a narrow one meets through one tap.
Truth convolved(const Values& x, const Values& w, const Values& bias, Layer layer, int height,
                int width) {
  const int channels = 4 / layer.groups;
  const int filters = 6 / layer.groups;
  Truth y(std::size_t{12} * height * width);
  for (int i = 0; i < std::ssize(y); ++i) {
    const int filter = i / width / height % 6;
    y[i] = bias[filter];
    for (int j = 0; j < channels * 5 * 6 * 2 * 3; ++j) {
      const int channel = filter / filters * channels + j / 180;
      const int row = j / 36 % 5;
      const int column = j / 6 % 6;
      const auto meet = [&](int in, int out, int tap) {
        if (layer.transposed) std::swap(in, out);
        return in == out * layer.stride - layer.padding + tap * layer.dilation;
      };
      if (!meet(row, i / width % height, j / 3 % 2) || !meet(column, i % width, j % 3)) continue;
      const int pair =
          layer.transposed ? channel * filters + filter % filters : filter * channels + j / 180;
      y[i] += static_cast<long double>(w[pair * 6 + j % 6]) *
              x[((i / width / height / 6 * 4 + channel) * 5 + row) * 6 + column];
    }
  }
  return y;
}

}  // namespace

TEST_CASE("tensors move as numpy's arrays do") {
  const Plain x = counting({2, 3});
  check_is(reshape(x, {-1, 2}), {3, 2}, {0, 1, 2, 3, 4, 5});
  check_is(transpose(x), {3, 2}, {0, 3, 1, 4, 2, 5});
  check_is(transpose(counting({2, 1, 3}), {-1, 0, 1}), {3, 2, 1}, {0, 3, 1, 4, 2, 5});
  check_is(swapaxes(counting({2, 2, 2}), 0, 1), {2, 2, 2}, {0, 1, 4, 5, 2, 3, 6, 7});
  check_is(broadcast_to(counting({2, 1}), {2, 2, 2}), {2, 2, 2}, {0, 0, 1, 1, 0, 0, 1, 1});
  check_is(slice(x, {1}), {2, 2}, {1, 2, 4, 5});
  check_is(slice(x, {.step = -1}, 0), {2, 3}, {3, 4, 5, 0, 1, 2});
  check_is(slice(counting({7}), {-99, -1, 2}), {3}, {0, 2, 4});
  check_is(slice(counting({7}), {99, 1, -3}), {2}, {6, 3});
  check_is(slice(x, {2, 1}), {2, 0}, {});
  check_is(gather(x, {2, -3, 2}), {2, 3}, {2, 0, 2, 5, 3, 5});
  check_is(pad(x, 1, 0, 0), {3, 3}, {0, 0, 0, 0, 1, 2, 3, 4, 5});
  check_is(pad(x + 1, 0, 1), {2, 4}, {1, 2, 3, 0, 4, 5, 6, 0});
  check_is(concatenate({x, counting({2, 1})}), {2, 4}, {0, 1, 2, 0, 3, 4, 5, 1});
  check_is(concatenate({counting({1, 3}), x}, 0), {3, 3}, {0, 1, 2, 0, 1, 2, 3, 4, 5});
  check_is(scatter_add(x, {2, 0, 2, -1}, counting({2, 4})), {2, 3}, {1, 1, 7, 8, 4, 22});
  check_is(scatter_add(x, {1, 1}, x, 0), {2, 3}, {0, 1, 2, 6, 9, 12});
}

TEST_CASE("operations on each element broadcast") {
  using namespace math;
  const Plain row = counting({3});
  const Plain column = counting({2, 1});
  check_is(2 * row - column / 2, {2, 3}, {0, 2, 4, -0.5, 1.5, 3.5});
  check_is(row > column, {2, 3}, {0, 1, 1, 0, 0, 1});
  check_is((row >= 1) + 2 * (row != 1), {3}, {2, 1, 3});
  check_is(where(row == column, -row, 7), {2, 3}, {0, 7, 7, 7, -1, 7});
  check_is(clamp(row, 0.5, column + 1), {2, 3}, {0.5, 1, 1, 0.5, 1, 2});
  check_is(fma(row, row, pow(2, row)), {3}, {1, 3, 8});
  check_is(isnan(0 / row) + 2 * isinf(1 / row) + 4 * isfinite(1 / row), {3}, {3, 4, 4});
  check_is(math::floor(sqrt(row)), {3}, {0, 1, 1});
  check_is(hypot(3 * row, 4 * row) + fmod(7, row + 2), {3}, {1, 6, 13});
  check_is(fdim(row, 1) + ldexp(row, 3) + signbit(-row), {3}, {1, 9, 18});
  check_is(math::nearbyint(row + 0.5) + copysign(row, -1), {3}, {0, 1, 0});
  check_is(cast<float>(Plain(0.1)), {}, {0.1F});
  Plain total = row;
  total *= row;
  check_is(total, {3}, {0, 1, 4});
  check_is(row, {3}, {0, 1, 2});
}

TEST_CASE("reductions and products follow numpy") {
  const Plain x = counting({2, 3});
  check_is(sum(x), {2}, {3, 12});
  check_is(sum(counting({2, 2, 2}), 0), {2, 2}, {4, 6, 8, 10});
  check_is(mean(x, keepdims(-2)), {1, 3}, {1.5, 2.5, 3.5});
  check_is(amax(Plain(Values{1, 2, 9, 3, 4}, {5})), {}, {9});
  check_is(amin(-x, 0), {3}, {-3, -4, -5});
  check_is(cumsum(x, 0), {2, 3}, {0, 1, 2, 3, 5, 7});
  check_is(dot(x, counting({3}), 1), {2}, {6, 15});
  check_is(matmul(x, transpose(x), counting({2})), {2, 2}, {5, 15, 14, 51});
  check_is(matmul(x, counting({3})), {2}, {5, 14});
  check_is(matmul(counting({2}), x), {3}, {3, 4, 5});
  check_is(matmul(counting({2, 1, 1, 2}), counting({2, 2, 1})), {2, 2, 1, 1}, {1, 3, 3, 13});
  check_is(max_pool(-counting({3, 3}), {2, 2}, {}, 1), {2, 2}, {0, -1, -3, -4});
  check_is(avg_pool(x, 2, 1, 1), {2, 4}, {0, 0.5, 1.5, 1, 1.5, 3.5, 4.5, 2.5});
  check_is(stencil(counting({2, 4}), counting({3}), 2), {2, 4}, {0, 21, 14, 3, 4, 57, 34, 7});
}

TEST_CASE("empty tensors") {
  const Plain none = counting({2, 0});
  check_is(sum(none), {2}, {0, 0});
  check_is(softmax(exp(none) + 1), {2, 0}, {});
  check_is(matmul(none, transpose(none), 3), {2, 2}, {3, 3, 3, 3});
  check_is(dot(none, none), {2}, {0, 0});
  check_is(pad(none, 1, 0), {2, 1}, {0, 0});
  check_is(concatenate({none, counting({2, 1})}), {2, 1}, {0, 1});
}

TEST_CASE("conv is PyTorch's") {
  const Plain x = drawn_as({2, 4, 5, 6}, 1);
  const Plain bias = drawn_as({6}, 2);
  for (int i = 0; i < 48; ++i) {
    const Layer layer{1 + i % 2, 1 + i / 2 % 2, i / 4 % 3, 1 + i / 12 % 2, i >= 24};
    const auto groups = static_cast<std::size_t>(layer.groups);
    const Plain w =
        drawn_as(layer.transposed ? Shape{4, 6 / groups, 2, 3} : Shape{6, 4 / groups, 2, 3}, 3);
    const int more = layer.transposed ? layer.stride - 1 : 0;
    const auto extent = [&](int size, int taps) {
      const int rest = layer.dilation * (taps - 1) - 2 * layer.padding;
      return layer.transposed ? (size - 1) * layer.stride + rest + more + 1
                              : (size - rest - 1) / layer.stride + 1;
    };
    const Plain y = conv(
        x, w, {bias, layer.stride, layer.padding, layer.dilation, groups, layer.transposed, more});
    CAPTURE(i);
    CHECK(Integers(y.shape()) == Integers{2, 6, extent(5, 2), extent(6, 3)});
    check_near(y, convolved(x.elements(), w.elements(), bias.elements(), layer, extent(5, 2),
                            extent(6, 3)));
  }
  check_is(conv(counting({1, 4}), counting({1, 1, 2}) + 1), {1, 3}, {2, 5, 8});
  check_is(conv(counting({1, 2, 2, 3}), counting({1, 1, 2, 1, 1}), {.stride = {1, 1, 2}}),
           {1, 1, 2, 2}, {6, 8, 9, 11});
}

TEST_CASE("a kernel may skip conv's padding, or multiply it by an infinite weight") {
  const auto kernel = [](auto x, auto w) { return conv(x, w, {.padding = 1}); };
  const Tolerance tolerance =
      prove<double>({}, kernel, tensor(Values{1, 2}, {1, 2}), tensor(Values{inf, 3}, {1, 1, 2}));
  const Bound& edge = tolerance.outputs[0][0];
  CHECK((edge.reference == 3 && edge.lo <= 3 && 3 <= edge.hi && edge.may_be_nan));
  CHECK(tolerance.outputs[0][1].lo == inf);
}

TEST_CASE("the families are their formulas, along any axis") {
  const Plain x = drawn_as({3, 2}, 4);
  const Values all = x.elements();
  Truth soft(6);
  Truth logs(6);
  Truth layer(6);
  Truth rms(6);
  for (std::size_t i = 0; i < 6; ++i) {
    const Truth column{all[i % 2], all[i % 2 + 2], all[i % 2 + 4]};
    const long double mean = (column[0] + column[1] + column[2]) / 3;
    const long double square =
        std::inner_product(column.begin(), column.end(), column.begin(), 0.0L);
    const std::size_t gamma = i / 2;
    soft[i] = softmax_of(column)[i / 2];
    logs[i] = std::log(soft[i]);
    layer[i] = (all[i] - mean) / std::sqrt(square / 3 - mean * mean + 0.25L) * gamma + 2;
    rms[i] = all[i] / std::sqrt(square / 3 + 0.25L);
  }
  check_near(softmax(x, 0), soft);
  check_near(log_softmax(x, 0), logs);
  check_near(layer_norm(x, 0.25, {counting({3}), Plain(2), 0}), layer);
  check_near(rms_norm(x, 0.25, {.axis = 0}), rms);

  // Two heads share their keys.
  const Plain q = drawn_as({2, 3, 2}, 5);
  const Plain v = drawn_as({2, 3, 1}, 6);
  const Values queries = q.elements();
  Truth attended;
  for (std::size_t i = 0; i < 6; ++i) {
    Truth scores;
    for (std::size_t j = 0; j <= i % 3; ++j) {
      scores.push_back((queries[2 * i] * all[2 * j] + queries[2 * i + 1] * all[2 * j + 1]) / 4 +
                       static_cast<long double>(j));
    }
    const Truth p = softmax_of(scores);
    const Values values = v.elements();
    attended.push_back(std::inner_product(p.begin(), p.end(), &values[i - i % 3], 0.0L));
  }
  check_near(attention(q, x, v, {.causal = true, .scale = 0.25, .mask = counting({3})}), attended);
}

TEST_CASE("a kernel on tensors gets a bound, a band, runs and causes") {
  constexpr std::size_t k = 40;
  const std::vector<float> x = drawn(3 * k, 7);
  const std::vector<float> w = drawn(k * 5, 8);
  const auto kernel = [](auto a, auto b) {
    using namespace math;
    return errbound::softmax(tanh(errbound::matmul(a, b)) * 4.0F);
  };
  const auto truth_of = [&](std::size_t terms) {
    Truth all;
    for (std::size_t i = 0; i < 3; ++i) {
      Truth row(5);
      for (std::size_t j = 0; j < 5 * terms; ++j) {
        row[j % 5] += static_cast<long double>(x[i * k + j / 5]) * w[j];
      }
      for (long double& value : row) value = 4 * std::tanh(value);
      for (const long double p : softmax_of(row)) all.push_back(p);
    }
    return all;
  };
  const auto a = tensor(x, {3, k});
  const auto b = tensor(w, {k, 5});
  const Tolerance tolerance = analyze<float>(profile("cuda"), kernel, a, b);
  CHECK(tolerance.outputs[0].shape == Shape{3, 5});
  CHECK_FALSE(tolerance.outputs[0].typical.empty());
  // 40 roundings of partial sums below 8, times 4, in a weight and in the total.
  check_holds(tolerance.outputs[0], truth_of(k), 2 * 4 * 40 * 8 * 0x1p-24);
  CHECK(check(tolerance, kernel(Tensor<float>(x, {3, k}), Tensor<float>(w, {k, 5})).elements()));
  for (const Run& run : runs<float>(profile("cuda"), kernel, a, b).runs) {
    CHECK(std::fabs(run.outputs[0][7].reference - truth_of(k)[7]) < 1e-4L);
  }
  const Truth short_sums = truth_of(k - 1);
  const std::vector<float> wrong(short_sums.begin(), short_sums.end());
  check_has(to_string(verify<float>(profile("cuda"), wrong, kernel, a, b)), "the last term");
  CHECK(audit<float>(profile("cuda"), {0, 1}, kernel, a, b).false_alarms ==
        FalseAlarms::impossible);
}

TEST_CASE("tensors take any storage type, and several may be returned") {
  const std::vector<BFloat16> narrow{BFloat16(1.5), BFloat16(-3.0)};
  const auto kernel = [](auto x, auto counts, auto is_kept) {
    const auto wide = where(is_kept, x * counts, 0);
    return std::tuple(wide, cast<Float16>(wide / 7), x * x);
  };
  const Tolerance tolerance =
      prove<float>({}, kernel, as<BFloat16>(tensor(narrow)), tensor(std::vector{2, 5}, {2, 1}),
                   tensor(std::vector{true, false}));
  REQUIRE(tolerance.outputs.size() == 3);
  check_holds(tolerance.outputs[0], {3, 0, 7.5, 0}, 1e-6);
  CHECK(tolerance.outputs[1].format == Format::f16);
  CHECK(tolerance.outputs[1].shape == Shape{2, 2});
  CHECK(tolerance.outputs[1][0].lo < tolerance.outputs[1][0].hi);
  CHECK(tolerance.outputs[2].name == "out2");
}

TEST_CASE("each operation means the same when it is tuned") {
  const auto kernel = [](auto x, auto w) {
    using namespace math;
    const auto rows = reshape(x, {4, -1});
    const auto same = conv(x, w, {.bias = sum(reshape(w, {4, -1})), .padding = 1, .groups = 2});
    return std::array{where(x > 0, sqrt(abs(x)), fma(x, x, 2)) / clamp(x, 0.5, 1),
                      cast<float>(cast<double>(x) * x) + (x != 0),
                      either(min(x, 0), -max(-x, 0)),
                      concatenate({pad(x, 1, 0, 1), slice(x, {0, 0}, 1), gather(x, {4, 0}, 1)}, 1),
                      scatter_add(x, {3, 3, 0, 3}, x * 2, 0),
                      sum(x, 1) + mean(x, 1) + amax(x, 1),
                      cumsum(x, 0),
                      dot(x, slice(x, {1, 2}, 0), 1),
                      matmul(x, swapaxes(slice(x, {0, 1}, 0), 1, 2), 3),
                      kernels::gemm(rows, transpose(rows), 0.3, 0.7, sum(rows)),
                      same,
                      conv(x, w, {.stride = 2, .transposed = true}),
                      max_pool(x, {2, 2}, {}, 1) + avg_pool(x, {2, 2}, {}, 1),
                      stencil(x, reshape(slice(reshape(w, -1), {0, 9}), {3, 3}), 2),
                      softmax(x, 1) + log_softmax(x),
                      layer_norm(x, 0.25, {sum(rows), amin(rows), 0}) + rms_norm(x, 0.5),
                      attention(x, same, x, {.causal = true, .offset = 1, .mask = sum(sum(x), 0)}),
                      slice(x, {0, 0})};
  };
  const std::vector<float> x = drawn(120, 9);
  const std::vector<float> w = drawn(72, 10);
  const auto analyze_as = [&](detail::Tuning tuning) {
    return detail::analyze_for<float, Fast>(errbound::Need(), {}, {.tuning = tuning}, kernel,
                                            tensor(x, {4, 5, 6}), tensor(w, {4, 2, 3, 3}));
  };
  const Tolerance twins = analyze_as(detail::Tuning::never);
  const Tolerance tuned = analyze_as(detail::Tuning::always);
  CHECK(twins.tuned_terms == 0);
  CHECK(tuned.tuned_terms > 0);
  for (std::size_t i = 0; i < twins.outputs.size(); ++i) {
    CAPTURE(i);
    REQUIRE(tuned.outputs[i].shape == twins.outputs[i].shape);
    const std::vector<Bound>& bounds = tuned.outputs[i].bounds;
    CHECK((!tuned.outputs[i].typical.empty() ||
           std::all_of(bounds.begin(), bounds.end(), detail::is_exact)));
    for (std::size_t j = 0; j < twins.outputs[i].size(); ++j) {
      CHECK(std::fabs(tuned.outputs[i][j].reference - twins.outputs[i][j].reference) < 1e-12);
    }
  }
}

TEST_CASE("a large kernel is tuned, its scalars get a band, and its replays have a budget") {
  constexpr std::size_t n = 384;
  const std::vector<float> x = drawn(n * n, 11);
  const auto square = [](auto a) { return matmul(a, a); };
  const Report report = verify<float>({}, std::vector<float>(n * n, 1), square, tensor(x, {n, n}));
  check_has(to_string(report), "these causes were not tried");
  CHECK(to_string(report).find("--all-replays") == std::string::npos);
  const auto total = [](auto a) { return sum(a).elements().front() / 3; };
  const Tolerance tolerance = analyze<float>({}, total, tensor(std::span(x).first(1 << 16)));
  CHECK(tolerance.tuned_terms > 0);
  CHECK_FALSE(tolerance.outputs[0].typical.empty());
}

TEST_CASE("a tensor is a state to iterate") {
  const auto step = [](auto state, auto turn) { return matmul(state, turn); };
  const Values turn{0.6, 0.8, -0.8, 0.6};
  const auto start = tensor(Values{1, 0}, {1, 2});
  Truth truth{1, 0};
  for (int i = 0; i < 200; ++i) {
    truth = {truth[0] * turn[0] + truth[1] * turn[2], truth[0] * turn[1] + truth[1] * turn[3]};
  }
  const Tolerance tolerance = iterate<double>({}, step, start, 200, tensor(turn, {2, 2}));
  CHECK(tolerance.outputs[0].shape == Shape{1, 2});
  check_holds(tolerance.outputs[0], truth, 1e-12);
  CHECK(error_of([&] {
          iterate<double>({}, step, start, 1, tensor(Values{1, 2}, {2, 1}));
        }) == "iterate: (1, 2) and (1, 1) are the shapes of the state and of the next one");
}

TEST_CASE("a misfit names the operation and the shapes") {
  const Plain x = counting({2, 3});
  const Plain image = counting({2, 5});
  const Plain w = counting({1, 2, 3});
  Plain row = counting({3});
#define REFUSED(action, message) CHECK(error_of([&] { (void)(action); }) == (message))
  REFUSED(tensor(Values(5), {2, 3}), "tensor: (2, 3) is no shape for 5 elements");
  REFUSED(tensor(std::vector{(1LL << 53) + 1}), "tensor: an integer is beyond 2^53");
  REFUSED(broadcast_to(Plain(), {1 << 30, 1 << 30}),
          "tensor: (1073741824, 1073741824) is too large");
  REFUSED(x + transpose(x), "operator +: (2, 3) and (3, 2) do not broadcast");
  REFUSED(row += x, "operator +=: (2, 3) does not broadcast to (3)");
  REFUSED(reshape(x, {4, -1}), "reshape: (2, 3) cannot become (4, -1)");
  REFUSED(reshape(x, {-1, -1}), "reshape: (2, 3) cannot become (-1, -1)");
  REFUSED(transpose(x, {0, 0}), "transpose: (2, 3) needs each axis once, not (0, 0)");
  REFUSED(sum(x, 2), "sum: (2, 3) has no axis 2");
  REFUSED(sum(x, std::int64_t{1} << 32), "sum: (2, 3) has no axis 2147483647");
  REFUSED(amax(counting({0})), "amax: (0) has no elements along that axis");
  REFUSED(slice(x, {.step = 0}), "slice: the step is 0");
  REFUSED(gather(x, 3), "gather: (2, 3) has no index 3 along axis 1");
  REFUSED(pad(x, -1, 0), "pad: (2, 3) cannot take -1 and 0 zeros");
  REFUSED(concatenate({x, image}, 0), "concatenate: (2, 3) and (2, 5) differ off axis 0");
  REFUSED(concatenate(std::vector<Plain>()), "concatenate: there are no tensors");
  REFUSED(scatter_add(x, {0}, x), "scatter_add: (2, 3) is not the shape of the values, (2, 1)");
  REFUSED(dot(x, image), "dot: (2, 3) and (2, 5) differ along the last axis");
  REFUSED(matmul(x, x), "matmul: (2, 3) and (2, 3) do not multiply");
  REFUSED(matmul(x, row, row), "matmul: (3) does not broadcast to (2)");
  REFUSED(conv(x, x),
          "conv: (2, 3) and (2, 3) are not [batch, channels, ...] and [filters, channels, ...] "
          "with 1 to 3 more axes");
  REFUSED(conv(image, w, {.groups = 2}),
          "conv: (2, 5) and (1, 2, 3) have channels that do not fit, with groups=2");
  REFUSED(conv(image, w, {.stride = 0}),
          "conv: the stride is 0, but it must be from 1 to 16777216");
  REFUSED(conv(image, w, {.padding = {1, 1}}),
          "conv: the padding has 2 values, not 1 or one for each axis");
  REFUSED(conv(image, w, {.dilation = 3}), "conv: (2, 5) has no room for a window of (3)");
  REFUSED(conv(image, w, {.output_padding = 1}),
          "conv: output_padding needs transposed, and a larger stride or dilation");
  REFUSED(max_pool(x, {1, 1, 1}), "max_pool: (2, 3) has no window of (1, 1, 1)");
  REFUSED(avg_pool(x, 2, 1, 2), "avg_pool: the padding is more than half the window");
  REFUSED(stencil(row, x), "stencil: (3) and (2, 3) do not fit: the weights have too many axes");
  REFUSED(layer_norm(image, 0, {row}), "layer_norm: (3) does not broadcast to (5)");
  REFUSED(attention(x, image, x),
          "attention: (2, 3) and (2, 5) and (2, 3) do not fit as q, k and v");
#undef REFUSED
}

}  // namespace errbound::test::twins
