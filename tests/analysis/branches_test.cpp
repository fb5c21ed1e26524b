// Branches that allowed executions could take either way. Truth comes from runs that round in each
// direction, and from plain floats.

#include <errbound/errbound.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "support/messages.hpp"
#include "support/samples.hpp"

namespace errbound::test::branches {
namespace {

/// x, or a neighbour.
template <Real T>
T blurred(const T& x) {
  return x / 3 * 3;
}

template <Rounding Direction, class Kernel>
std::vector<float> rounding(const Kernel& kernel, const std::vector<float>& x) {
  using T = Rounded<float, Direction>;
  const std::vector<T> all(x.begin(), x.end());
  std::vector<float> result;
  for (const T& y : kernel(std::span(all))) result.push_back(static_cast<float>(y));
  return result;
}

template <class Kernel>
std::array<std::vector<float>, 4> real_runs(const Kernel& kernel, const std::vector<float>& x) {
  return {kernel(std::span(x)), rounding<Rounding::nearest>(kernel, x),
          rounding<Rounding::up>(kernel, x), rounding<Rounding::down>(kernel, x)};
}

Profile in_any_direction() {
  Profile own = profile("ieee");
  own.rounding = Rounding::any;
  return own;
}

/// Each element jumps by 1 at a near tie.
const auto steps = []<Real T>(std::span<const T> x) {
  std::vector<T> y;
  for (const T& own : x) y.push_back(blurred(own) > own ? own + 1 : own);
  return y;
};

}  // namespace

TEST_CASE("a near tie for the maximum leaves a gross error proven") {
  const auto largest = []<Real T>(std::span<const T> x) {
    T most = x[0] * 3;
    for (const T& v : {x[1] * 7, x[2] * 3}) {
      if (v > most) most = v;
    }
    return most;
  };
  const std::vector<float> x{0.7F, 0.3F, 0.1F};
  const Tolerance tolerance = analyze<float>({}, largest, x);
  CHECK_FALSE(tolerance.undecided_branch);
  CHECK(half_width(tolerance.outputs[0][0]) < 1e-6);
  const Report right = check(tolerance, largest(std::span(x)));
  CHECK((right.verdict == Verdict::pass && right.basis == Basis::proof));
  CHECK(check(tolerance, 1e9F).verdict == Verdict::fail);
  CHECK(check(tolerance, 2.10001F).verdict == Verdict::fail);
}

TEST_CASE_TEMPLATE("five undecided branches give the hull of both sides, in ", E, Fast, Precise) {
  const std::vector<float> x = uniform<float>(5, 1, 2, 1);
  const Tolerance tolerance = analyze<float, E>(in_any_direction(), steps, x);
  CHECK_FALSE(tolerance.undecided_branch);
  for (std::size_t i = 0; i < x.size(); ++i) {
    CHECK(tolerance.outputs[0][i].lo == doctest::Approx(x[i]).epsilon(1e-6));
    CHECK(tolerance.outputs[0][i].hi == doctest::Approx(x[i] + 1).epsilon(1e-6));
  }
  for (const auto& run : real_runs(steps, x)) {
    const Verdict verdict = check(tolerance, run).verdict;
    CHECK((verdict == Verdict::pass || verdict == Verdict::inconclusive));
  }
}

TEST_CASE("a branch that only another path meets is followed too") {
  const auto nested = []<Real T>(const T& x) {
    if (blurred(x) <= x) return x;
    return blurred(x * x) <= x * x ? x + 1 : x + 2;
  };
  const Tolerance tolerance = prove<float>({}, nested, 1.25F);
  CHECK_FALSE(tolerance.undecided_branch);
  CHECK((tolerance.outputs[0][0].lo == 1.25 && tolerance.outputs[0][0].hi == 3.25));
}

TEST_CASE("after many undecided branches, nothing is called a proof") {
  const auto near_ties = []<Real T>(std::span<const T> x) {
    std::vector<T> y;
    for (const T& own : x) y.push_back(blurred(own) > own ? blurred(own) : own * own / own);
    return y;
  };
  const std::vector<float> x = uniform<float>(300, 1, 2, 2);
  const Arithmetic arithmetic = in_any_direction();
  const Tolerance tolerance = analyze<float>(arithmetic, near_ties, x);
  CHECK(tolerance.undecided_branch);
  CHECK(tolerance.outputs[0].typical.elements.size() == x.size());
  for (std::vector<float>& run : real_runs(near_ties, x)) {
    const Report right = check(tolerance, run);
    CHECK((right.verdict == Verdict::pass && right.basis == Basis::statistics));
    check_has(to_string(right), "the paths that were followed (statistical)");
    run[7] *= 1.001F;
    CHECK(check(tolerance, run).verdict == Verdict::suspect);
    CHECK(check(prove<float>(arithmetic, near_ties, x), run).verdict == Verdict::suspect);
    const Report wrong = verify<float>(arithmetic, run, near_ties, x);
    CHECK((wrong.verdict == Verdict::suspect && wrong.basis == Basis::statistics));
    check_has(to_string(wrong), "result[7]");
  }
}

TEST_CASE("a count of many near ties is not suspect") {
  const auto count = []<Real T>(std::span<const T> x) {
    T above = 0;
    T below = 0;
    for (const T& own : x) {
      if (blurred(own) > own) above += 1;
      if (blurred(own) < own) below += 1;
    }
    return std::vector<T>{above, below};
  };
  for (const std::size_t size : {3, 8, 40, 1000}) {
    CAPTURE(size);
    const std::vector<float> x = uniform<float>(size, 1, 2, 3);
    const Tolerance tolerance = analyze<float>(in_any_direction(), count, x);
    for (const auto& run : real_runs(count, x)) {
      const Verdict verdict = check(tolerance, run).verdict;
      CHECK((verdict == Verdict::pass || verdict == Verdict::inconclusive));
    }
  }
}

TEST_CASE("a value compared with a copy of itself is decided") {
  const auto one_hot = []<Real T>(std::span<const T> x) {
    std::vector<T> scores;
    for (const T& own : x) scores.push_back(own / 3);
    std::vector<T> marks;
    for (std::size_t i = 0; i < x.size(); i += 2) {
      const T most = math::max(scores[i], scores[i + 1]);
      for (const T& score : {scores[i], scores[i + 1]}) marks.push_back(score == most ? 1 : 0);
    }
    return marks;
  };
  for (const std::size_t size : {20, 2000}) {
    const std::vector<float> x = uniform<float>(size, 1, 2, 4);
    const Tolerance tolerance = analyze<float>({}, one_hot, x);
    CHECK_FALSE(tolerance.undecided_branch);
    CHECK(std::ranges::all_of(tolerance.outputs[0].bounds, detail::is_exact));
    CHECK(check(tolerance, one_hot(std::span(x))).verdict == Verdict::pass);
  }
}

TEST_CASE("the same question has one answer on a path") {
  const auto twice = []<Real T>(const T& x) {
    const T y = blurred(x);
    T total = 0;
    for (int i = 0; i < 20; ++i) total += (y > x ? 1 : 0) + (y <= x ? 1 : 0);
    return total;
  };
  const Tolerance tolerance = prove<float>({}, twice, 1.25F);
  CHECK_FALSE(tolerance.undecided_branch);
  CHECK((tolerance.outputs[0][0].lo == 20 && tolerance.outputs[0][0].hi == 20));
}

TEST_CASE("a sort of near ties meets no contradiction") {
  const auto sorted = []<Real T>(std::span<const T> x) {
    std::vector<T> y;
    for (const T& own : x) y.push_back(own / 3);
    std::sort(y.begin(), y.end());
    return y;
  };
  for (const std::size_t size : {3, 20, 400}) {
    const std::vector<float> x(size, 1.1F);
    const Report report = verify<float>({}, sorted(std::span(x)), sorted, x);
    CHECK(report.verdict == Verdict::pass);
  }
}

TEST_CASE("a loop whose end is undecided ends on every path") {
  const auto newton = []<Real T>(const T& x) {
    T root = x;
    for (T last = 2 * x; root < last - 1e-9F;) {
      last = root;
      root = (root + x / root) / 2;
    }
    return root;
  };
  const Tolerance tolerance = analyze<float>({}, newton, 7.0F);
  CHECK(check(tolerance, newton(7.0F)).verdict == Verdict::pass);
  const Verdict verdict = check(tolerance, 2.7F).verdict;
  CHECK((verdict == Verdict::fail || verdict == Verdict::suspect));
}

TEST_CASE("an index between two whole numbers takes both") {
  const auto look_up = []<Real T>(std::span<const T> table, const T& place) {
    return table[static_cast<std::size_t>(blurred(place))];
  };
  const std::vector<float> table{5, 6, 7, 8};
  const Tolerance tolerance = prove<float>({}, look_up, table, 2.0F);
  CHECK_FALSE(tolerance.undecided_branch);
  CHECK((tolerance.outputs[0][0].lo == 6 && tolerance.outputs[0][0].hi == 7));
}

TEST_CASE("no path contradicts what a kernel counts on") {
  const auto passes = [](const auto& kernel, std::vector<float> x) {
    // Copies make many forks of few, and the largest size is for balls.
    for (const std::size_t copies : {1, 3, 40, 100'000}) {
      CAPTURE(copies);
      std::vector<float> all;
      for (std::size_t i = 0; i < std::min<std::size_t>(copies, 40); ++i)
        all.insert(all.end(), x.begin(), x.end());
      const std::size_t used = all.size();
      all.resize(std::max(used, copies * 3));
      int faults = 0;
      const auto on_each = [&]<Real T>(std::span<const T> given) {
        std::vector<T> y;
        for (std::size_t i = 0; i < used; i += x.size())
          y.push_back(kernel(given.subspan(i, x.size()), faults));
        return y;
      };
      const Report report =
          check(prove<float>({}, on_each, all), on_each(std::span<const float>(all)));
      CHECK(faults == 0);
      CHECK(report.violations == 0);
    }
  };
  SUBCASE("a guard holds for the cast that follows it") {
    const auto guarded = [](int form) {
      return [form]<Real T>(std::span<const T> x, int& faults) {
        const T t = x[0] / x[1] * 10;
        const T whole = math::floor(t);
        if (form == 0 && t >= 0 && t < 10) faults += static_cast<int>(t) > 9 ? 1 : 0;
        if (form == 1 && t < 10) faults += static_cast<int>(whole) > 9 ? 1 : 0;
        if (form == 2 && whole > 9) faults += static_cast<int>(whole) < 10 ? 1 : 0;
        if (form == 3 && static_cast<int>(t) == 10) faults += 10 > t ? 1 : 0;
        return t;
      };
    };
    for (int form = 0; form < 4; ++form) passes(guarded(form), {0.7F, 0.7F});
  }
  SUBCASE("a key that is computed again has the same order") {
    passes(
        []<Real T>(std::span<const T> x, int& faults) {
          const std::array<T, 4> y{x[0] / 3, x[1] / 3, T(0.1), T(0.1)};
          const auto is_less = [&](std::size_t a, std::size_t b) -> bool {
            return math::abs(y[a]) * 3 < math::abs(y[b]) * 3;
          };
          for (const std::size_t a : {0, 2}) {
            const bool first = is_less(a, a + 1);
            faults += first != is_less(a, a + 1) || (first && is_less(a + 1, a)) ? 1 : 0;
          }
          return y[0];
        },
        {1, -1});
  }
  SUBCASE("a maximum is one of its operands") {
    passes(
        []<Real T>(std::span<const T> x, int& faults) {
          const std::array<T, 3> y{x[0] / 3, x[1] / 3, x[2] / 3};
          const T most = math::max(math::max(y[0], y[1]), y[2]);
          faults += std::find(y.begin(), y.end(), most) == y.end() ? 1 : 0;
          return most;
        },
        {0.7F, 0.7F, 0.7F});
  }
  SUBCASE("a loop ends though its reference is NaN") {
    passes(
        []<Real T>(std::span<const T> x, int& faults) {
          T median = (x[0] + x[1] + x[2]) / 3;
          for (int round = 0; round < 100'000; ++round) {
            T moment = 0;
            T weight = 0;
            for (const T& point : x) {
              const T distance = math::abs(median - point);
              if (distance == 0) return median;
              moment += point / distance;
              weight += 1 / distance;
            }
            if (math::abs(moment / weight - median) < 1e-4F) return median;
            median = moment / weight;
          }
          ++faults;
          return median;
        },
        {1, 2, 3});
  }
}

TEST_CASE("an element that depends on two ties is not suspect") {
  const auto chessboard = []<Real T>(std::span<const T> x, const T& step) {
    std::vector<T> colours;
    for (const T& across : x) {
      for (const T& down : x) {
        const int cells = static_cast<int>(across / step) + static_cast<int>(down / step);
        colours.push_back(static_cast<T>(cells % 2));
      }
    }
    return colours;
  };
  for (const std::size_t size : {3, 30, 100}) {
    std::vector<float> x;
    while (x.size() < size) x.push_back(static_cast<float>(x.size() + 1) * 0.7F);
    const Verdict verdict = check(analyze<float>({}, chessboard, x, 0.7F),
                                  chessboard(std::span(std::as_const(x)), 0.7F))
                                .verdict;
    CHECK((verdict == Verdict::pass || verdict == Verdict::inconclusive));
  }
}

TEST_CASE("a path that cannot be followed leaves no rejection") {
  const auto is_open = [](const auto& kernel) {
    const Tolerance tolerance = analyze<float>({}, kernel, 1.25F);
    return tolerance.undecided_branch && check(tolerance, {1e9F}).verdict == Verdict::inconclusive;
  };
  CHECK(is_open([]<Real T>(const T& x) {
    if (blurred(x) > x) throw std::domain_error("above");
    return x;
  }));
  CHECK(is_open([]<Real T>(const T& x) { return x * static_cast<int>(blurred(x) * 1e8F); }));
  CHECK(is_open([]<Real T>(const T& x) { return std::vector<T>(blurred(x) > x ? 2 : 1, x); }));
}

TEST_CASE("forks in threads, whose order may change, give no proof") {
  const auto in_threads = []<Real T>(std::span<const T> x) {
    std::vector<T> y(2);
    std::jthread worker([&] { y[0] = steps(x.first(1))[0]; });
    y[1] = steps(x.last(1))[0];
    worker.join();
    return y;
  };
  const Tolerance tolerance = prove<float>({}, in_threads, std::vector{1.25F, 1.75F});
  CHECK(tolerance.undecided_branch);
  CHECK(check(tolerance, std::vector{2.25F, 1.75F}).violations == 0);
}

TEST_CASE("the nearest image keeps its square at a tie") {
  const auto squares = []<Real T>(std::span<const T> x, const T& box) {
    std::vector<T> y;
    for (const T& d : x) {
      const T near = d - box * math::round(d / box);
      y.push_back(near * near);
    }
    return y;
  };
  for (const std::size_t size : {1, 500}) {
    const std::vector<float> x(size, 1.65F);
    const Tolerance tolerance = analyze<float>({}, squares, x, 2 * x[0]);
    CHECK_FALSE(tolerance.undecided_branch);
    CHECK(half_width(tolerance.outputs[0][0]) < 1e-5);
    CHECK(check(tolerance, squares(std::span(x), 2 * x[0])).verdict == Verdict::pass);
  }
}

TEST_CASE("Kahan's loop, written out, is named with its cure") {
  const auto kahan = []<Real T>(std::span<const T> x) {
    T total = 0;
    T lost = 0;
    for (const T& term : x) {
      const T corrected = term - lost;
      const T next = total + corrected;
      lost = (next - total) - corrected;
      total = next;
    }
    return total;
  };
  for (const std::size_t size : {30, 1000, 100000}) {
    CAPTURE(size);
    const std::vector<float> x = uniform<float>(size, 0, 1, 5);
    const Report report = verify<float>({}, kahan(std::span(x)), kahan, x);
    CHECK((report.verdict == Verdict::pass || report.verdict == Verdict::inconclusive));
    check_has(to_string(report), "errbound::sum(terms, errbound::Order::compensated())");
    const auto cured = [](auto terms) { return sum(terms, Order::compensated()); };
    CHECK(verify<float>({}, kahan(std::span(x)), cured, x).basis == Basis::proof);
  }
}

TEST_CASE("random branching programs stay inside the hull of their paths") {
  const auto program = [](unsigned seed) {
    return [seed]<Real T>(std::span<const T> x) {
      using namespace math;
      std::mt19937 random(seed);
      std::vector<T> v(x.begin(), x.end());
      for (int step = 0; step < 12; ++step) {
        const T a = v[random() % v.size()];
        const T b = v[random() % v.size()];
        const T c = v[random() % v.size()];
        const std::array<T, 3> copies{a, blurred(a), max(a, b)};
        const T& d = copies[random() % copies.size()];
        switch (random() % 6) {
          case 0:
            v.push_back(d < b ? c + 1 : c / 3);
            break;
          case 1:
            v.push_back(d == a ? b - c : b * c);
            break;
          case 2:
            v.push_back(d >= a ? d : c);
            break;
          case 3:
            v.push_back(a - floor(d) * b);
            break;
          case 4:
            v.push_back(select(d > a, b, c) * round(d));
            break;
          default:
            v.push_back(d);
        }
      }
      return v;
    };
  };
  int proofs = 0;
  int outside = 0;
  int rejections = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    const std::vector<float> x{1, 2.5F, 0.7F, -2};
    const Tolerance tolerance = analyze<float>(in_any_direction(), program(seed), x);
    proofs += tolerance.undecided_branch ? 0 : 1;
    for (const auto& run : real_runs(program(seed), x)) {
      const Verdict verdict = check(tolerance, run).verdict;
      outside += verdict == Verdict::fail ? 1 : 0;
      rejections += verdict == Verdict::suspect ? 1 : 0;
    }
  }
  CHECK(proofs > 300);
  CHECK(outside == 0);
  CHECK(rejections <= 4);  // The band is statistical, and here nearly every comparison is a tie.
}

}  // namespace errbound::test::branches
