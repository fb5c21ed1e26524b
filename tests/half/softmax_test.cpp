#include <map>
#include <numbers>

#include <errbound/errbound.hpp>

#include "half/device.hpp"
#include "half/tally.hpp"
#include "half/verdicts.hpp"

namespace half {
namespace {

/// A running maximum, and the sum of the exponentials below it.
struct Running {
  double top = -inf;
  double total = 0;
};

enum class Base {
  e,
  two,     ///< exp2((x - m) c).
  folded,  ///< exp2(x c - m c), with both products rounded.
  fused    ///< exp2(fma(x, c, -m c)), rescaled as in base two.
};

class Exponential {
 public:
  explicit Exponential(const Device& device) : device_(device) {}

  double operator()(double x, double top, Base base) {
    if (x == -inf) return 0;
    if (base == Base::e) return device_.exp(device_.add(x, -top));
    if (base == Base::two) return device_.exp2(device_.multiply(device_.add(x, -top), c_));
    return device_.exp2(base == Base::fused ? device_.fma(x, c_, -scaled(top))
                                            : device_.add(scaled(x), -scaled(top)));
  }

 private:
  /// A kernel keeps this product. Taken again, it might round the other way.
  double scaled(double x) { return kept_.emplace(x, device_.multiply(x, c_)).first->second; }

  const Device& device_;
  double c_ = round_in(device_.format(), std::numbers::log2e);
  std::map<double, double> kept_;
};

/// Threads take blocks in turn, and then merge in a tree.
struct Schedule {
  std::size_t block = 1;
  std::size_t threads = 1;
  bool reversed = false;
  bool keeps_exponentials = false;  ///< Those of the first pass, to be rescaled once.
  Base base = Base::e;
  bool takes_logarithm = false;
};

Values online_softmax(const Device& device, const Values& x, const Schedule& schedule) {
  Exponential exp_below(device);
  const auto factor = [&](double from, double to) {
    return exp_below(from, to, schedule.base == Base::fused ? Base::two : schedule.base);
  };
  const auto merge = [&](const Running& a, const Running& b) {
    const double top = std::max(a.top, b.top);
    return Running{top, device.multiply_add(a.total, factor(a.top, top),
                                            device.multiply(b.total, factor(b.top, top)))};
  };
  std::vector<Running> threads(schedule.threads);
  Values tops(x.size());
  Values kept(x.size());
  const std::size_t blocks = (x.size() - 1) / schedule.block + 1;
  for (std::size_t turn = 0; turn < blocks; ++turn) {
    const std::size_t first = (schedule.reversed ? blocks - 1 - turn : turn) * schedule.block;
    const std::size_t end = std::min(first + schedule.block, x.size());
    Running& own = threads[turn % threads.size()];
    double top = own.top;
    for (std::size_t i = first; i < end; ++i) top = std::max(top, x[i]);
    own = {top, device.multiply(own.total, factor(own.top, top))};
    for (std::size_t i = first; i < end; ++i) {
      tops[i] = top;
      kept[i] = exp_below(x[i], top, schedule.base);
      own.total = device.add(own.total, kept[i]);
    }
  }
  for (std::size_t step = 1; step < threads.size(); step *= 2) {
    for (std::size_t i = 0; i + step < threads.size(); i += 2 * step) {
      threads[i] = merge(threads[i], threads[i + step]);
    }
  }
  const Running all = threads[0];
  Values result;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (schedule.takes_logarithm) {
      result.push_back(device.sum({x[i], -all.top, -device.log(all.total)}));
      continue;
    }
    const double weight = schedule.keeps_exponentials
                              ? device.multiply(kept[i], factor(tops[i], all.top))
                              : exp_below(x[i], all.top, schedule.base);
    result.push_back(device.divide(weight, all.total));
  }
  return result;
}

Values two_pass_softmax(const Device& device, const Values& x) {
  return online_softmax(device, x, {.block = x.size()});
}

Values logits(Random& random, Format format) {
  const std::size_t size = 1 + random.below(random.pick<std::size_t>({3, 8, 40, 150}));
  const double offset = random.pick({0.0, 0.0, 30.0, -1e3, 1e6});
  const double range = random.pick({1e-39, 1e-4, 0.1, 4.0, 30.0, 120.0, 3000.0});
  Values x = uniform(random, format, size, offset, offset + range);
  if (random.coin()) std::sort(x.begin(), x.end());
  if (random.chance(0.3)) {
    const double mask = random.pick({-inf, input_in(format, -1e9), -info(format).largest});
    for (std::size_t i = 0; i + 1 < size; ++i) x[i] = random.coin() ? mask : x[i];
  }
  return x;
}

TEST_CASE("no softmax escapes its bound") {
  Random random(200);
  Tally online;
  Tally two_pass;
  Tally logarithms;
  for (std::size_t trial = 0; trial < trials(1000); ++trial) {
    const Promises& promises = random.among(scalar_devices);
    const Format compute = promises.profile == "cuda" && random.coin() ? Format::f16 : Format::f32;
    const Values x = logits(random, compute);
    Setup setup(promises.profile, compute, compute);
    setup.precise = trial % 16 == 0;
    if (random.coin()) setup.arithmetic.order = Order::source();
    two_pass.add(softmax_bounds(setup, x, Passes::two),
                 two_pass_softmax(Device(promises, random, compute), x), trial);
    const auto lanes = random.pick<std::size_t>({0, 0, 2, 8, 32});
    setup.arithmetic.order = Order::any();
    if (lanes > 0)
      setup.arithmetic.order = random.coin() ? Order::grid(1, lanes) : Order::lanes(lanes);
    const Bounds bounds = softmax_bounds(setup, x);
    const Bounds log_bounds = log_softmax_bounds(setup, x);
    // Folding a huge maximum loses the row, or overflows.
    const bool may_fold = std::all_of(x.begin(), x.end(), [&](double value) {
      return value == -inf || std::fabs(value) * info(compute).epsilon <= 1.0 / 16;
    });
    for (int run = 0; run < 6; ++run) {
      Schedule schedule{1, lanes, random.chance(0.3), random.coin(),
                        static_cast<Base>(random.below(may_fold ? 4 : 2))};
      if (lanes == 0) {
        schedule.block = random.pick<std::size_t>({1, 1, 2, 7, 64});
        schedule.threads = random.pick<std::size_t>({1, 1, 3, 32, x.size()});
      }
      online.add(bounds, online_softmax(Device(promises, random, compute), x, schedule), trial);
      schedule.takes_logarithm = true;
      logarithms.add(log_bounds, online_softmax(Device(promises, random, compute), x, schedule),
                     trial);
    }
  }
  two_pass.check_sound("two-pass softmax");
  online.check_sound("online softmax");
  logarithms.check_sound("log_softmax");
}

TEST_CASE("a softmax that folds log2(e) needs its wider bound, but huge inputs do not pay for it") {
  Random random(204);
  Tally tally;
  std::size_t outside = 0;
  for (int run = 0; run < 100; ++run) {
    const Values x = uniform(random, Format::f32, 2, 2850, 2858);
    const Values got = online_softmax(Device(on_host, random), x, {.base = Base::folded});
    tally.add(softmax_bounds(Setup("portable"), x), got);
    outside += escapes(softmax_bounds(Setup("portable"), x, Passes::two), got);
  }
  tally.check_sound("folded softmax");
  // Two roundings differ, of the four that the weight and the sum are charged.
  CHECK(tally.worst > 0.25);
  CHECK(outside > 100);
  CHECK(widest(softmax_bounds(Setup("portable"), {1e7, 1e7 + 1})) < 100 * u32);
}

TEST_CASE("a softmax in base two passes, also under a mask of the lowest float") {
  Random random(205);
  const Device host(on_host, random);
  for (const double offset : {0.0, 1000.0}) {
    Values x = uniform(random, Format::f32, 300, offset - 30, offset + 30);
    x.back() = -info(Format::f32).largest;
    const Verdicts verdict("softmax --profile cuda", {{"x", x, {300}}}, {300});
    for (const Base base : {Base::two, Base::folded, Base::fused}) {
      Values got = online_softmax(host, x, {.block = 32, .base = base});
      CHECK(verdict(got) == "pass");
      for (double& p : got) p *= 1.001;
      CHECK(verdict.rejects(got));
    }
  }
}

TEST_CASE("log_softmax passes in any grouping, also from the library") {
  Random random(207);
  const Device host(on_host, random);
  for (const double offset : {0.0, 1000.0}) {
    const Values x = uniform(random, Format::f32, 500, offset - 8, offset + 8);
    const auto kernel = [](auto row) {
      return errbound::detail::log_softmax_row(row, Passes::two_or_online);
    };
    const errbound::Tolerance tolerance = errbound::analyze<float>(
        errbound::profile("cuda"), kernel, std::vector<float>(x.begin(), x.end()));
    for (const Base base : {Base::e, Base::two, Base::folded, Base::fused}) {
      const Values got =
          online_softmax(host, x, {.block = 32, .base = base, .takes_logarithm = true});
      std::vector<float> result(got.begin(), got.end());
      CHECK(errbound::check(tolerance, result).verdict == errbound::Verdict::pass);
      for (float& y : result) y += 0.002F;
      CHECK(errbound::check(tolerance, result).verdict == errbound::Verdict::fail);
    }
  }
}

TEST_CASE("log_softmax has the true reference, and a bound near the textbook's") {
  Random random(206);
  const Values x = uniform(random, Format::f32, 256, -4, 4);
  long double total = 0;
  for (const double value : x) total += std::exp(static_cast<long double>(value));
  Truths truths;
  for (const double value : x) truths.push_back(value - std::log(total));
  const Bounds bounds = log_softmax_bounds(Setup("portable"), x);
  check_references(bounds, truths);
  // The relative error of a softmax, as below, and a logarithm of 3.5 that is off by 4.5 ulps.
  CHECK(widest(bounds) < (3 * 256 + 9 * 3.5) * u32);
}

TEST_CASE("on ascending inputs the online softmax needs its wider bound") {
  Random random(201);
  const Values x =
      filled(Format::f32, 512, [](std::size_t i) { return 1e-4 * static_cast<double>(i); });
  const Bounds wide = softmax_bounds(Setup("opencl"), x);
  const Bounds narrow = softmax_bounds(Setup("opencl"), x, Passes::two);
  Tally tally;
  std::size_t outside = 0;
  for (int run = 0; run < 24; ++run) {
    const Values got = online_softmax(Device(on_opencl, random), x, {});
    tally.add(wide, got);
    outside += escapes(narrow, got);
  }
  tally.check_sound("ascending softmax");
  CHECK(tally.worst > 0.25);
  CHECK(outside > 0);
}

TEST_CASE("a softmax's sum may overflow before the maximum has grown") {
  Random random(202);
  Values x(1 << 16, 0);
  x.push_back(8);
  Setup setup("cuda", Format::f16, Format::f16);
  setup.arithmetic.order = Order::depth(17);
  const Device device(on_cuda, random, Format::f16);
  CHECK(escapes(softmax_bounds(setup, x), online_softmax(device, x, {.threads = x.size()})) == 0);
}

TEST_CASE("the bound of softmax is near the textbook's, and planted bugs fail") {
  Random random(203);
  const Values x = uniform(random, Format::f32, 256, -4, 4);
  Truths truths;
  for (const double value : x) truths.push_back(std::exp(static_cast<long double>(value)));
  const long double total = std::accumulate(truths.begin(), truths.end(), 0.0L);
  for (long double& truth : truths) truth /= total;
  const double textbook =
      256 * u32 * static_cast<double>(*std::max_element(truths.begin(), truths.end()));
  const Bounds bounds = softmax_bounds(Setup("portable"), x);
  check_references(bounds, truths);
  CHECK(widest(softmax_bounds(Setup("portable"), x, Passes::two)) < 1.2 * textbook);
  CHECK(widest(bounds) < 3 * textbook);

  const Device host(on_host, random);
  Values dropped = x;
  *std::max_element(dropped.begin(), dropped.begin() + 8) = -inf;
  CHECK(escapes(bounds, two_pass_softmax(host, dropped)) == x.size());
  CHECK(escapes(bounds, two_pass_softmax(Device(on_cuda, random, Format::f16), x)) > x.size() / 2);
  const Bounds masked = softmax_bounds(Setup("portable"), {-inf, 1, 2});
  CHECK(half_width(masked[0]) == 0);
  CHECK(!masked[0].may_be_nan);
}

}  // namespace
}  // namespace half
