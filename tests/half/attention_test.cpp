#include <numbers>

#include "half/device.hpp"
#include "half/tally.hpp"
#include "half/verdicts.hpp"
#include "rules/softmax.hpp"

namespace half {
namespace {

enum class Scaled { scores, queries, keys, both };

enum class Exponent {
  natural,     ///< exp(x - m).
  folded,      ///< log2(e) is part of the scale: exp2(x - m).
  fused,       ///< exp2(fma(x, c, -m c)), rescaled by exp2((old - m) c).
  fused_twice  ///< Rescaled by exp2(fma(old, c, -m c)), which is not 1 even if old = m.
};

struct Algorithm {
  Scaled scaled = Scaled::scores;
  Exponent exponent = Exponent::natural;
  std::size_t block = 0;  ///< Of keys. With 0 it is unfused, and normalises first.
  bool reversed = false;
  bool sums_narrowed = false;
  bool normalises_blocks = false;  ///< As FlashAttention 1 does.
  std::size_t parts = 1;           ///< Which are merged by their log-sum-exp.
};

bool is_hidden(const Attention& problem, std::size_t row, std::size_t key) {
  return problem.causal && key > row + problem.offset;
}

/// One query on one device.
class Query {
 public:
  Query(const Device& device, const Attention& problem, const Algorithm& how, std::size_t row)
      : device_(device), problem_(problem), how_(how) {
    const double log2e = round_in(device.format(), std::numbers::log2e);
    double scale =
        problem.scale ? *problem.scale : device.rsqrt(static_cast<double>(problem.width));
    double of_mask = 1;
    constant_ = log2e;
    if (how.exponent == Exponent::folded) {
      scale = device.multiply(scale, log2e);
      of_mask = log2e;
      to_natural_ = round_in(device.format(), std::numbers::ln2);
    } else if (how.exponent != Exponent::natural && how.scaled == Scaled::scores && scale > 0) {
      constant_ = device.multiply(scale, log2e);
      of_mask = round_in(device.format(), 1 / scale);
      to_natural_ = scale;
      scale = 1;
    }
    for (std::size_t j = 0; j < problem.keys(); ++j) {
      const double mask = problem.mask.empty() ? 0 : problem.mask[row * problem.keys() + j];
      const double bias = device.multiply(mask, of_mask);
      scores_.push_back(is_hidden(problem, row, j) ? -inf : score(row, j, scale, bias));
    }
  }

  void append_to(Values& result) const {
    std::vector<Partial> parts;
    const std::size_t length = (scores_.size() - 1) / how_.parts + 1;
    for (std::size_t first = 0; first < scores_.size(); first += length) {
      parts.push_back(over(first, std::min(first + length, scores_.size())));
    }
    const Values output = how_.parts == 1 ? parts[0].output : merged(parts);
    result.insert(result.end(), output.begin(), output.end());
  }

 private:
  struct Partial {
    Values output;
    double log_sum_exp = 0;
  };

  Partial over(std::size_t begin, std::size_t end) const {
    const std::size_t block = how_.block == 0 ? end - begin : how_.block;
    const std::size_t blocks = (end - begin - 1) / block + 1;
    const bool normalises = how_.block == 0 || how_.normalises_blocks;
    double top = -inf;
    double total = 0;
    Values sums(problem_.columns());
    for (std::size_t turn = 0; turn < blocks; ++turn) {
      const std::size_t first = begin + (how_.reversed ? blocks - 1 - turn : turn) * block;
      const std::span scores(&scores_[first], std::min(block, end - first));
      const double old = top;
      top = std::max(top, *std::max_element(scores.begin(), scores.end()));
      if (top == -inf) continue;
      double factor = exponential(old, top, how_.exponent == Exponent::fused_twice);
      const double before = total = device_.multiply(total, factor);
      Values weights;
      for (const double x : scores) {
        weights.push_back(exponential(x, top, true));
        total = device_.add(
            total, how_.sums_narrowed && !normalises ? narrowed(weights.back()) : weights.back());
      }
      if (normalises) factor = device_.divide(before, total);
      for (double& p : weights) p = narrowed(normalises ? device_.divide(p, total) : p);
      for (std::size_t c = 0; c < sums.size(); ++c) {
        Products products;
        for (std::size_t j = 0; j < weights.size(); ++j) {
          products.push_back({weights[j], problem_.v[(first + j) * sums.size() + c]});
        }
        sums[c] = device_.dot(products, device_.multiply(sums[c], factor));
      }
    }
    if (top == -inf) return {sums, -inf};
    for (double& sum : sums) sum = normalises ? sum : device_.divide(sum, total);
    return {sums, device_.multiply_add(top, to_natural_, device_.log(total))};
  }

  Values merged(const std::vector<Partial>& parts) const {
    double top = -inf;
    for (const Partial& part : parts) top = std::max(top, part.log_sum_exp);
    const auto weight = [&](const Partial& part, double shift) {
      return part.log_sum_exp == -inf ? 0 : device_.exp(device_.add(part.log_sum_exp, -shift));
    };
    double total = 0;
    for (const Partial& part : parts) total = device_.add(total, weight(part, top));
    const double whole = device_.add(device_.log(total), top);
    Values output(problem_.columns());
    for (const Partial& part : parts) {
      const double share = weight(part, whole);
      for (std::size_t c = 0; c < output.size(); ++c) {
        output[c] = device_.multiply_add(share, part.output[c], output[c]);
      }
    }
    return output;
  }

  double score(std::size_t row, std::size_t key, double scale, double bias) const {
    const std::size_t width = problem_.width;
    Products products =
        paired({&problem_.q[row * width], width}, {&problem_.k[key * width], width});
    if (how_.scaled == Scaled::scores)
      return device_.multiply_add(device_.dot(products), scale, bias);
    const double root = round_in(device_.format(), std::sqrt(std::fabs(scale)));
    for (Factors& x : products) {
      if (how_.scaled == Scaled::queries) x.a = device_.multiply(x.a, scale);
      if (how_.scaled == Scaled::keys) x.b = device_.multiply(x.b, scale);
      if (how_.scaled != Scaled::both) continue;
      x = {device_.multiply(x.a, std::copysign(root, scale)), device_.multiply(x.b, root)};
    }
    return device_.add(device_.dot(products), bias);
  }

  double exponential(double x, double top, bool fused) const {
    if (x == -inf) return 0;
    if (how_.exponent == Exponent::natural) return device_.exp(device_.add(x, -top));
    if (how_.exponent == Exponent::folded) return device_.exp2(device_.add(x, -top));
    return device_.exp2(fused
                            ? device_.multiply_add(x, constant_, -device_.multiply(top, constant_))
                            : device_.multiply(device_.add(x, -top), constant_));
  }

  double narrowed(double p) const {
    return round_in(problem_.probabilities.value_or(device_.format()), p);
  }

  const Device& device_;
  const Attention& problem_;
  Algorithm how_;
  double constant_ = 1;
  double to_natural_ = 1;  ///< From the unit of the scores.
  Values scores_;
};

Values attend(const Device& device, const Attention& problem, const Algorithm& how) {
  Values result;
  for (std::size_t i = 0; i < problem.queries(); ++i)
    Query(device, problem, how, i).append_to(result);
  return result;
}

Attention plain_attention(Random& random, Format format, std::size_t queries, std::size_t keys,
                          std::size_t width) {
  Attention problem;
  problem.width = width;
  problem.q = uniform(random, format, queries * width, -2, 2);
  problem.k = uniform(random, format, keys * width, -2, 2);
  problem.v = uniform(random, format, keys * 2, -1, 1);
  return problem;
}

Attention strained_attention(Random& random, Format format, Format compute) {
  const std::size_t keys = 1 + random.below(random.pick<std::size_t>({2, 6, 20, 60}));
  Attention problem =
      plain_attention(random, format, 2, keys, random.pick<std::size_t>({1, 2, 5, 8}));
  const auto rescale = [format](Values& values, int exponent) {
    for (double& x : values) x = input_in(format, std::ldexp(x, exponent));
  };
  const int far = most_exponent(format) - 2;
  const int tilt = random.pick({0, 0, 0, 0, far, -far});
  rescale(problem.q, tilt + random.pick({0, 0, -10, 3}));
  rescale(problem.k, -tilt);
  if (random.coin()) problem.v = uniform(random, format, 2 * keys, 0.9, 1);
  rescale(problem.v, random.pick({0, 0, 0, 0, 0, far + 2, -far}));
  if (random.coin())
    problem.scale = input_in(Format::f16, random.pick({1.0, 0.3, -0.2, 0.01, 7.0}));
  problem.causal = random.chance(0.3);
  problem.offset = problem.causal ? static_cast<std::int64_t>(random.below(keys)) : 0;
  if (random.coin()) {
    const double offset = random.pick({0.0, 0.0, 100.0, -3000.0});
    problem.mask =
        uniform(random, compute, 2 * keys, offset, offset + random.pick({0.01, 5.0, 120.0}));
    if (random.coin()) std::sort(problem.mask.begin(), problem.mask.end());
    const double hidden = random.pick({-inf, -1e4, -1e9, -0x1.3p100, -info(Format::f32).largest});
    for (std::size_t i = 0; i < 2 * keys; ++i) {
      if (i % keys != 0 && offset == 0 && random.coin())
        problem.mask[i] = round_in(compute, hidden);
    }
  }
  return problem;
}

TEST_CASE("no attention escapes its bound") {
  Random random(300);
  std::array<Tally, 2> tallies;
  for (std::size_t trial = 0; trial < trials(1000); ++trial) {
    const bool tensor = random.coin();
    const Format storage = random.pick({Format::f32, Format::f16, Format::bf16});
    const Format operand = tensor && storage == Format::f32
                               ? random.pick({Format::tf32, Format::f16, Format::bf16})
                               : storage;
    const WithUnits platform(random, operand);
    const Promises& promises = tensor ? platform.promises : random.among(scalar_devices);
    const bool in_f16 = storage == Format::f16 && promises.divide == 0 && promises.exp > 0 &&
                        promises.profile != "hip" && random.coin();
    const Format compute = in_f16 ? Format::f16 : Format::f32;
    Attention problem = strained_attention(random, storage, compute);
    // BFDOT takes only rounded ones, and unlike tensor cores it is not known to be there.
    problem.probabilities = promises.profile == "simd" || random.coin() ? storage : compute;
    if (random.chance(0.2)) problem.passes = Passes::two;
    Setup setup(promises.profile, storage, compute);
    if (operand != storage && (operand != Format::tf32 || !platform.takes_f32() || random.coin())) {
      setup.arithmetic.operand = operand;
    }
    setup.precise = trial % 32 == 0;
    const bool serial = !tensor && random.chance(0.1);
    if (serial) setup.arithmetic.order = Order::source();
    const Bounds bounds = bounds_of(setup, problem);
    for (int run = 0; run < 8; ++run) {
      Device device(promises, random, compute);
      if (tensor) device.use(platform.unit(random));
      Algorithm how{static_cast<Scaled>(random.below(4)), static_cast<Exponent>(random.below(4)),
                    random.pick<std::size_t>({0, 1, 1, 3, 16}), random.coin(), random.coin()};
      // A scaled factor that goes back into 16 bits is a rounding that nothing declares.
      if (tensor && storage != compute) how.scaled = Scaled::scores;
      if (serial) how.scaled = Scaled::scores;
      if ((serial || problem.passes == Passes::two) && how.block > 0) how.block = problem.keys();
      if (!serial && problem.passes != Passes::two) {
        how.normalises_blocks = how.block >= 16 && random.coin();
        how.parts = random.pick<std::size_t>({1, 1, 2, 5});
      }
      tallies[tensor ? 1 : 0].add(bounds, attend(device, problem, how), trial);
    }
  }
  tallies[0].check_sound("attention");
  tallies[1].check_sound("attention on tensor cores");
}

/// One query, whose scores are the mask.
Attention of_scores(const Values& scores, const Values& v) {
  Attention problem;
  problem.q = {0};
  problem.k = Values(scores.size(), 0);
  problem.mask = scores;
  problem.v = v;
  return problem;
}

/// Over many devices of one kind.
Tally attended(const Promises& promises, const Attention& problem, const Algorithm& how) {
  Random random(301);
  const Bounds bounds = bounds_of(Setup(promises.profile), problem);
  Tally tally;
  for (int run = 0; run < 24; ++run) {
    Device device(promises, random);
    if (promises.profile == "tensor-core") device.use(unit_of("A100", Format::tf32));
    tally.add(bounds, attend(device, problem, how));
  }
  return tally;
}

TEST_CASE("attention may rescale in every block, though the maximum stays") {
  Values scores(200, -inf);
  Values v(200, 0);
  scores.front() = scores.back() = 1001;
  v.front() = 1;
  const Algorithm how{.exponent = Exponent::fused_twice, .block = 1};
  CHECK(attended(on_cuda, of_scores(scores, v), how).escapes == 0);
}

/// The largest error of an output of 1, over what normalising and merging add to a weight's bound.
double share_of_parts(const Promises& promises, const Values& scores, const Algorithm& how) {
  using namespace errbound::detail;
  const Attention problem = of_scores(scores, Values(scores.size(), 1));
  CHECK(attended(promises, problem, how).escapes == 0);
  const Model model = make_model(errbound::profile(promises.profile), Format::f32);
  const auto exponent = [&](Family family) {
    const Stages stages{family, scores.size(), scores.size()};
    return weight_errors(model, stages, 1)
        .exponent(count_up(scores.size()), 1, Set<double>::point(scores[0]))
        .value();
  };
  Random random(303);
  double worst = 0;
  for (int run = 0; run < 24; ++run) {
    worst = std::max(worst, std::fabs(attend(Device(promises, random), problem, how)[0] - 1));
  }
  const double share = worst / (exponent(Family::attention_in_parts) - exponent(Family::attention));
  CHECK(share <= 1);
  return share;
}

TEST_CASE("attention may normalise after each block") {
  // Each block is charged 7 roundings. A quotient just below 1 errs by 2 of them, and the average
  // key meets half the blocks. The logarithms, which do not show here, are a third of the charge.
  CHECK(share_of_parts(on_opencl, Values(1024, 0), {.block = 16, .normalises_blocks = true}) >
        2.0 / 7 / 2 * 2 / 3);
}

TEST_CASE("attention may merge parts by their log-sum-exp") {
  double share = 0;
  for (int step = 0; step < 32; ++step) {
    const Values scores{4100, 4100 - step / 32.0};
    share = std::max(share, share_of_parts(on_cuda, scores, {.block = 1, .parts = 2}));
  }
  // Of the six roundings that are charged, one shows here.
  CHECK(share > 0.9 / 6);
}

Verdicts verdicts_on(const Attention& problem) {
  std::vector<Verdicts::Input> inputs{{"q", problem.q, {problem.queries(), problem.width}},
                                      {"k", problem.k, {problem.keys(), problem.width}},
                                      {"v", problem.v, {problem.keys(), problem.columns()}}};
  if (!problem.mask.empty())
    inputs.push_back({"mask", problem.mask, {problem.queries(), problem.keys()}});
  return {"attention", inputs, {problem.queries(), problem.columns()}};
}

TEST_CASE("FlashAttention 1 and split keys pass" * doctest::test_suite("long")) {
  Random random(304);
  const Device host(on_host, random);
  for (const std::size_t keys : {40, 512}) {
    for (const double size : {1.0, 12.0}) {
      for (const double offset : {0.0, 10.0}) {
        CAPTURE(keys);
        CAPTURE(size);
        CAPTURE(offset);
        Attention problem = plain_attention(random, Format::f32, 16, keys, 8);
        problem.q = uniform(random, Format::f32, problem.q.size(), -size, size);
        problem.k = uniform(random, Format::f32, problem.k.size(), offset - size, offset + size);
        problem.v = uniform(random, Format::f32, problem.v.size(), offset - 1, offset + 1);
        const Verdicts verdict = verdicts_on(problem);
        CHECK(verdict(attend(host, problem, {.block = 16, .normalises_blocks = true})) == "pass");
        Values split =
            attend(host, problem, {.exponent = Exponent::fused, .block = 16, .parts = 4});
        CHECK(verdict(split) == "pass");
        for (double& y : split) y *= 1.002;
        if (keys == 40) CHECK(verdict.rejects(split));
      }
    }
  }
}

TEST_CASE("the band holds the rounding of the last log-sum-exp, which equal values do not cancel") {
  Random random(306);
  const Device host(on_host, random);
  for (const std::size_t queries : {4, 64}) {
    CAPTURE(queries);
    Attention problem = plain_attention(random, Format::f32, queries, 100, 8);
    problem.k = uniform(random, Format::f32, problem.k.size(), 1000, 1002);
    problem.v = uniform(random, Format::f32, problem.v.size(), 1000, 1002);
    CHECK(verdicts_on(problem)(attend(host, problem, {.block = 16, .parts = 4})) == "pass");
  }
}

TEST_CASE("huge finite masks keep the band, and a row that is all masked is not rejected" *
          doctest::test_suite("long")) {
  Random random(305);
  const Device host(on_host, random);
  constexpr std::size_t keys = 1024;
  Attention problem = plain_attention(random, Format::f32, 4, keys, 8);
  for (const double huge : {-1e9, -1e30, -info(Format::f32).largest}) {
    CAPTURE(huge);
    problem.mask =
        filled(Format::f32, 4 * keys, [&](std::size_t i) { return i % keys < 100 ? huge : 0; });
    Values got = attend(host, problem, {.block = 64});
    CHECK(verdicts_on(problem)(got) == "pass");
    for (double& y : got) y *= 1.001;
    CHECK(verdicts_on(problem)(got) == "suspect");
    std::fill_n(problem.mask.begin(), keys, problem.mask[0]);
    CHECK(!verdicts_on(problem).rejects(attend(host, problem, {.block = 64})));
  }
}

TEST_CASE("attention's sums may overflow before the maximum has grown") {
  const Attention problem = of_scores({0, 0, 20}, {0x1p127, 0x1p127, 1});
  CHECK(attended(on_cuda, problem, {.block = 1}).escapes == 0);
}

TEST_CASE("a huge finite mask may give NaN in base two, and otherwise does no harm") {
  Attention problem = of_scores({-0x1.3p100, -0x1.1p100, 1, 2}, {1, 1, 1, 2});
  CHECK(attended(on_cuda, problem, {.exponent = Exponent::fused, .block = 1}).escapes == 0);
  CHECK(widest(bounds_of(Setup("cuda"), problem)) < 1e-4);
  problem.passes = Passes::two;
  CHECK(!bounds_of(Setup("cuda"), problem)[0].may_be_nan);
  for (const double mask : {-inf, -1e4, -1e6}) {
    CHECK(!bounds_of(Setup("cuda"), of_scores({mask, 1, 2}, {1, 1, 2}))[0].may_be_nan);
  }
}

TEST_CASE("scaled queries and keys may underflow, overflow, or be cut to TF32") {
  Attention problem = of_scores({0, 0}, {1, 0});
  problem.scale = 0x1p-6;
  problem.q = {0x1p-121};
  problem.k = {0x1p127, 0};
  CHECK(attended(on_cuda, problem, {.scaled = Scaled::queries}).escapes == 0);
  problem.q = {0x1p127};
  problem.k = {0x1p-121, 0};
  CHECK(attended(on_cuda, problem, {.scaled = Scaled::keys}).escapes == 0);
  problem.scale = 4;
  problem.k = {0x1p-126, 0};
  CHECK(attended(on_cuda, problem, {.scaled = Scaled::queries}).escapes == 0);
  problem.q = {0};
  problem.k = {0x1p127, 0};
  CHECK(attended(on_cuda, problem, {.scaled = Scaled::keys}).escapes == 0);
  problem.scale = input_in(Format::f32, 0x1.003fp-1 * 0x1.003fp-1);
  problem.q = {16};
  problem.k = {16, 0};
  problem.mask = {-64, 0};
  CHECK(attended(on_tensor_cores, problem, {.scaled = Scaled::both}).escapes == 0);
}

Truths true_attention(const Attention& problem) {
  Truths truths;
  for (std::size_t i = 0; i < problem.queries(); ++i) {
    Truths sums(problem.columns());
    long double total = 0;
    for (std::size_t j = 0; j < problem.keys() && !is_hidden(problem, i, j); ++j) {
      long double score = 0;
      for (std::size_t d = 0; d < problem.width; ++d) {
        score += problem.q[i * problem.width + d] * problem.k[j * problem.width + d];
      }
      const long double weight =
          std::exp(score / std::sqrt(static_cast<long double>(problem.width)));
      total += weight;
      for (std::size_t c = 0; c < sums.size(); ++c)
        sums[c] += weight * problem.v[j * sums.size() + c];
    }
    for (const long double sum : sums) truths.push_back(sum / total);
  }
  return truths;
}

TEST_CASE("the bound of attention is near the textbook's, and planted bugs fail") {
  Random random(302);
  Attention problem = plain_attention(random, Format::bf16, 32, 32, 24);
  problem.causal = true;
  problem.probabilities = Format::f32;
  const Bounds unrounded = bounds_of(Setup("portable", Format::bf16), problem);
  check_references(unrounded, true_attention(problem));
  // Above the line and below it: 30 roundings of scores whose terms total up to 8, two sums of 32
  // terms, and online up to 32 stages that cost about 20 roundings each.
  const double two_passes = 2 * (30 * 8 + 32) * u32;
  CHECK(widest(unrounded) < two_passes + 2 * 32 * 20 * u32);
  problem.passes = Passes::two;
  CHECK(widest(bounds_of(Setup("portable", Format::bf16), problem)) < two_passes);
  problem.passes = Passes::two_or_online;

  problem.probabilities = Format::bf16;
  const Bounds bounds = bounds_of(Setup("tensor-core", Format::bf16), problem);
  // One rounding of the probabilities above the line, and one below it.
  CHECK(widest(bounds) < 2.1 * 0x1p-8);
  Device device(on_tensor_cores, random);
  device.use(unit_of("H100", Format::bf16));
  const Algorithm flash{.exponent = Exponent::fused, .block = 16, .reversed = true};
  CHECK(escapes(bounds, attend(device, problem, flash)) == 0);
  CHECK(escapes(unrounded, attend(device, problem, flash)) > 0);
  Attention wrong = problem;
  wrong.offset = 1;
  CHECK(escapes(bounds, attend(device, wrong, flash)) > bounds.size() / 2);
  wrong = problem;
  wrong.scale = 1 / std::sqrt(32.0);
  CHECK(escapes(bounds, attend(device, wrong, flash)) > bounds.size() / 2);
}

}  // namespace
}  // namespace half
