#include <numeric>

#include "half/device.hpp"
#include "half/tally.hpp"
#include "half/verdicts.hpp"
#include "rules/norm.hpp"

namespace half {
namespace {

Values normalised(const Device& device, const Layernorm& problem, double divisor) {
  const auto size = static_cast<double>(problem.x.size());
  const double mean = problem.subtracts_mean ? device.divide(device.sum(problem.x), size) : 0;
  Values centred;
  for (const double x : problem.x) centred.push_back(device.add(x, -mean));
  const double variance =
      device.add(device.divide(device.dot(paired(centred, centred)), divisor), problem.eps);
  const bool divides = device.random().coin();
  const double factor = divides ? device.sqrt(variance) : device.rsqrt(variance);
  const auto scaled = [&](double y) {
    return divides ? device.divide(y, factor) : device.multiply(y, factor);
  };
  const std::size_t grouping = device.random().below(3);
  Values result;
  for (std::size_t i = 0; i < centred.size(); ++i) {
    const double y = centred[i];
    const double beta = problem.beta.empty() ? 0 : problem.beta[i];
    if (problem.gamma.empty()) {
      result.push_back(device.add(scaled(y), beta));
    } else if (grouping == 0) {
      result.push_back(device.multiply_add(scaled(y), problem.gamma[i], beta));
    } else if (grouping == 1) {
      result.push_back(device.multiply_add(y, scaled(problem.gamma[i]), beta));
    } else {
      result.push_back(device.add(scaled(device.multiply(y, problem.gamma[i])), beta));
    }
  }
  return result;
}

TEST_CASE("no norm in two passes escapes its bound") {
  Random random(500);
  Tally tally;
  for (std::size_t trial = 0; trial < trials(400); ++trial) {
    const Promises& promises = random.among(scalar_devices);
    Setup setup(promises.profile,
                random.pick({Format::f32, Format::f32, Format::f16, Format::bf16}));
    setup.precise = trial % 16 == 0;
    const std::size_t size = any_size(random);
    const Layernorm problem{strained_row(random, setup.storage, size),
                            strained_row(random, setup.storage, random.coin() ? size : 0),
                            strained_row(random, setup.storage, random.coin() ? size : 0),
                            input_in(Format::f32, random.pick({1e-5, 1e-12, 0.0})),
                            random.pick({Passes::two, Passes::two_or_online}),
                            random.chance(0.7)};
    const Bounds bounds = bounds_of(setup, problem);
    for (int run = 0; run < 4; ++run) {
      tally.add(bounds, normalised(Device(promises, random), problem, static_cast<double>(size)),
                trial);
    }
  }
  tally.check_sound("layernorm");
}

TEST_CASE("the bound of layernorm is near the textbook's, and planted bugs fail") {
  Random random(501);
  Layernorm problem{uniform(random, Format::f32, 256, -1, 1), {}, {}, 0x1p-10, Passes::two};
  const long double mean = std::accumulate(problem.x.begin(), problem.x.end(), 0.0L) / 256;
  long double variance = problem.eps;
  for (const double x : problem.x) variance += (x - mean) * (x - mean) / 256;
  Truths truths;
  for (const double x : problem.x) truths.push_back((x - mean) / std::sqrt(variance));
  const Bounds bounds = bounds_of(Setup("portable"), problem);
  check_references(bounds, truths);
  // The mean's error and the variance's, on outputs of up to 2.
  CHECK(widest(bounds) < 3 * 256 * u32);
  problem.passes = Passes::two_or_online;
  const Bounds family = bounds_of(Setup("portable"), problem);
  check_references(family, truths);
  // The mean and the deviation each move by 256 roundings, and by steps of 8: sqrt(256) for the
  // updates, and 16 merges of a difference of up to 3 deviations. The squares meet 256 additions.
  CHECK(widest(family) < (3 * (256 + 8 * (16 + 16 * 3)) + 256) * u32);
  const Device host(on_host, random);
  CHECK(escapes(family, normalised(host, problem, 255)) > 200);
  problem.eps = 0;
  CHECK(escapes(family, normalised(host, problem, 256)) > 200);
}

/// A part of a row.
struct Part {
  double count = 0;
  double mean = 0;
  double squares = 0;
};

enum class Merge {
  by_difference,  ///< mean + delta nb / n, as PyTorch does on a CPU.
  by_weights      ///< na / n mean_a + nb / n mean_b, as it does in CUDA.
};

/// Lanes take the values in turn, and start afresh after each chunk. All parts merge in a tree.
struct Welford {
  std::size_t lanes = 1;
  std::size_t chunk = 1 << 20;
  Merge merge = Merge::by_difference;
  bool folded = false;
};

Part updated(const Device& device, const Part& part, double x) {
  if (part.count == 0) return {1, x, 0};
  const double delta = device.add(x, -part.mean);
  const double mean = device.add(part.mean, device.divide(delta, part.count + 1));
  return {part.count + 1, mean, device.multiply_add(delta, device.add(x, -mean), part.squares)};
}

Part merged(const Device& device, const Part& a, const Part& b, Merge merge) {
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const double count = a.count + b.count;
  const double delta = device.add(b.mean, -a.mean);
  const double share = device.divide(b.count, count);
  const double mean = merge == Merge::by_difference
                          ? device.multiply_add(delta, share, a.mean)
                          : device.multiply_add(device.divide(a.count, count), a.mean,
                                                device.multiply(share, b.mean));
  const double between = device.multiply(device.multiply(delta, delta), share);
  return {count, mean, device.add(a.squares, device.multiply_add(between, a.count, b.squares))};
}

Part moments(const Device& device, const Values& x, const Welford& how) {
  std::vector<Part> parts(how.lanes * ((x.size() - 1) / how.lanes / how.chunk + 1));
  for (std::size_t i = 0; i < x.size(); ++i) {
    Part& part = parts[i / how.lanes / how.chunk * how.lanes + i % how.lanes];
    part = updated(device, part, x[i]);
  }
  const bool swaps = device.random().coin();
  for (std::size_t step = 1; step < parts.size(); step *= 2) {
    for (std::size_t i = 0; i + step < parts.size(); i += 2 * step) {
      if (swaps) std::swap(parts[i], parts[i + step]);
      parts[i] = merged(device, parts[i], parts[i + step], how.merge);
    }
  }
  return parts[0];
}

Values by_welford(const Device& device, const Layernorm& problem, const Welford& how) {
  const Part all = moments(device, problem.x, how);
  const double factor =
      device.rsqrt(device.add(device.divide(all.squares, all.count), problem.eps));
  const bool gamma_last = device.random().coin();
  Values result;
  for (std::size_t i = 0; i < problem.x.size(); ++i) {
    const double x = problem.x[i];
    const double beta = problem.beta.empty() ? 0 : problem.beta[i];
    if (how.folded && !gamma_last) {
      const double a = problem.gamma.empty() ? factor : device.multiply(factor, problem.gamma[i]);
      result.push_back(device.multiply_add(x, a, device.multiply_add(-all.mean, a, beta)));
      continue;
    }
    const double y = how.folded ? device.multiply_add(x, factor, device.multiply(-all.mean, factor))
                                : device.multiply(device.add(x, -all.mean), factor);
    result.push_back(problem.gamma.empty() ? device.add(y, beta)
                                           : device.multiply_add(y, problem.gamma[i], beta));
  }
  return result;
}

/// Sorted values give the parts distant means, and an outlier gives one merge a large difference.
void roughen(Random& random, Format format, Values& x) {
  if (random.coin()) std::sort(x.begin(), x.end());
  if (random.chance(0.1)) std::fill(x.begin(), x.end(), x[0]);
  if (random.chance(0.2)) {
    double& end = random.coin() ? x.front() : x.back();
    end = input_in(format, end * 1000);
  }
}

TEST_CASE("no norm by Welford's updates escapes its bound") {
  Random random(506);
  Tally tally;
  for (std::size_t trial = 0; trial < trials(1000); ++trial) {
    const Promises& promises = random.among(scalar_devices);
    const Format compute = promises.profile == "cuda" && random.coin() ? Format::f16 : Format::f32;
    Setup setup(promises.profile, compute, compute);
    setup.precise = trial % 16 == 0;
    const std::size_t size = any_size(random);
    Layernorm problem{strained_row(random, compute, size),
                      strained_row(random, compute, random.coin() ? size : 0),
                      strained_row(random, compute, random.coin() ? size : 0),
                      input_in(compute, random.pick({1e-5, 1e-5, 1e-12, 0.0}))};
    roughen(random, compute, problem.x);
    const auto lanes = random.pick<std::size_t>({0, 0, 8, 128});
    if (lanes > 0) setup.arithmetic.order = Order::grid(1, lanes);
    const Bounds bounds = bounds_of(setup, problem);
    for (int run = 0; run < 6; ++run) {
      Welford how{
          .lanes = lanes, .merge = static_cast<Merge>(random.below(2)), .folded = random.coin()};
      if (lanes == 0) {
        how.lanes = random.pick<std::size_t>({1, 1, 3, 8});
        how.chunk = random.pick<std::size_t>({1, 2, 16, 1000});
      }
      tally.add(bounds, by_welford(Device(promises, random, compute), problem, how), trial);
    }
  }
  tally.check_sound("Welford");
}

/// The largest share of its bound that each moment's error takes, on many devices.
std::pair<double, double> shares_of_moments(const Promises& promises, const Values& x,
                                            const Welford& how, std::uint64_t depth) {
  using namespace errbound::detail;
  const auto size = static_cast<double>(x.size());
  const double mean = std::accumulate(x.begin(), x.end(), 0.0) / size;
  double variance = 0;
  double farthest = 0;
  for (const double value : x) {
    variance += (value - mean) * (value - mean) / size;
    farthest = std::max(farthest, std::fabs(value - mean));
  }
  const Model model = make_model(errbound::profile(promises.profile), Format::f32);
  const MomentErrors errors =
      moment_errors(model, {x.size(), depth, std::fabs(mean), std::sqrt(variance), farthest, 0});
  Random random(507);
  std::pair<double, double> shares;
  for (int run = 0; run < 32; ++run) {
    const Part got = moments(Device(promises, random), x, how);
    const double off = got.squares / size - variance;
    const double end = off > 0 ? errors.most_variance.value() : errors.least_variance;
    shares.first = std::max(shares.first, std::fabs(got.mean - mean) / errors.mean.value());
    shares.second = std::max(shares.second, off / (end - variance));
  }
  MESSAGE("shares of the mean and the variance: " << shares.first << ", " << shares.second);
  CHECK(std::max(shares.first, shares.second) <= 1);
  return shares;
}

TEST_CASE("the errors of Welford's moments come near their bounds") {
  // On a ramp each update rounds alike. The mean of k values has the weight k / n, which halves its
  // share, and a ramp of shifts has a deviation of 0.29 times its length.
  const Values ramp = filled(Format::f32, 2048,
                             [](std::size_t i) { return 1024 + 0.005 * static_cast<double>(i); });
  const auto [mean, variance] = shares_of_moments(on_vulkan, ramp, {}, 2047);
  CHECK(mean > 0.2);
  CHECK(variance > 0.1);
  // Each level of a tree by weights is off by the division's limit: up to 5 of the 9 roundings that
  // it is charged.
  const Values offset =
      filled(Format::f32, 768, [](std::size_t i) { return 1030 + static_cast<double>(i % 7); });
  CHECK(shares_of_moments(on_opencl, offset, {.lanes = 256, .merge = Merge::by_weights}, 10).first >
        0.25);
}

TEST_CASE("norms by Welford's updates pass, and a wrong divisor does not" *
          doctest::test_suite("long")) {
  Random random(508);
  const Device host(on_host, random);
  for (const std::size_t size : {12, 100, 3000}) {
    for (const double offset : {0.0, 100.0}) {
      for (int kind = 0; kind < 3; ++kind) {
        Layernorm problem{uniform(random, Format::f32, size, offset - 8, offset + 8),
                          {},
                          {},
                          input_in(Format::f32, 1e-5)};
        if (kind == 1) std::sort(problem.x.begin(), problem.x.end());
        for (double& x : problem.x) x = kind == 2 ? std::round(x) : x;
        CAPTURE(size);
        CAPTURE(offset);
        CAPTURE(kind);
        const Verdicts verdict("layernorm eps=1e-5 --profile cuda", {{"x", problem.x, {size}}},
                               {size});
        CHECK(verdict(by_welford(host, problem, {})) == "pass");
        CHECK(verdict(by_welford(host, problem, {8, 16, Merge::by_difference, true})) == "pass");
        CHECK(verdict(by_welford(host, problem, {.lanes = 32, .merge = Merge::by_weights})) ==
              "pass");
        CHECK(verdict.rejects(normalised(host, problem, static_cast<double>(size) * 0.99)));
      }
    }
  }
}

TEST_CASE("serial Welford is not rejected where its updates round alike" *
          doctest::test_suite("long")) {
  Random random(509);
  const Device host(on_host, random);
  for (const std::size_t size : {3000, 40'000, 300'000}) {
    for (const double offset : {0.0, 30.0, 1000.0}) {
      Layernorm problem{{}, {}, {}, input_in(Format::f32, 1e-5)};
      for (std::size_t i = 0; i < size; ++i) {
        const double share = static_cast<double>(i) / static_cast<double>(size);
        problem.x.push_back(input_in(Format::f32, offset + 7.3 * share));
      }
      CAPTURE(size);
      CAPTURE(offset);
      const Verdicts verdict("layernorm eps=1e-5 --profile cuda", {{"x", problem.x, {size}}},
                             {size});
      CHECK(!verdict.rejects(by_welford(host, problem, {})));
    }
  }
}

}  // namespace
}  // namespace half
