// Whom each thread works for. Barriers inside the kernels make the analyses overlap.

#include <gmp.h>
#include <mpfr.h>

#include <array>
#include <atomic>
#include <barrier>
#include <cfenv>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <semaphore>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <errbound/errbound.hpp>
#include <errbound/ranges.hpp>
#include <errbound/tensor.hpp>

#include "support/messages.hpp"
#include "support/samples.hpp"

namespace errbound::test::threads {
namespace {

using Work = std::function<void()>;
/// Has the work done in some thread, and waits for it.
using Place = std::function<void(const Work&)>;

void in_place(const Work& work) { work(); }
void in_new_thread(const Work& work) { std::async(std::launch::async, work).get(); }
void in_openmp(const Work& work) {
#ifdef _OPENMP
#pragma omp parallel for num_threads(2) schedule(static, 1)
#endif
  for (int i = 0; i < 2; ++i) {
    if (i == 1) work();
  }
}

/// A pool of one thread.
class Pool {
 public:
  ~Pool() {
    wanted_.release();
    thread_.join();
  }
  void operator()(const Work& work) {
    const std::lock_guard lock(mutex_);
    work_ = &work;
    wanted_.release();
    done_.acquire();
    work_ = nullptr;
  }

 private:
  std::mutex mutex_;
  std::binary_semaphore wanted_{0};
  std::binary_semaphore done_{0};
  const Work* work_ = nullptr;
  std::thread thread_{[this] {
    for (wanted_.acquire(); work_ != nullptr; wanted_.acquire()) {
      std::feclearexcept(FE_INEXACT);  // Or any float that becomes a number here may be rounded.
      (*work_)();
      done_.release();
    }
  }};
};

/// It begins with literals and with the declared order, before it reads any of the kernel's
/// numbers.
auto mean_in(
    const Place& place, const Work& meanwhile = [] {}) {
  return [=]<Real T>(std::span<const T> x) {
    T result = 0;
    place([&] {
      meanwhile();
      const T scale = T(1) / static_cast<T>(x.size());
      result = sum(x) * scale;
      meanwhile();
    });
    return result;
  };
}

std::array<double, 5> figures(const Tolerance& tolerance) {
  const Output& output = tolerance.outputs.at(0);
  return {output[0].reference, output[0].lo, output[0].hi,
          output.typical.elements.empty() ? 0 : output.typical.elements[0].spread,
          tolerance.undecided_branch ? 1.0 : 0.0};
}

const std::array<Arithmetic, 4>& arithmetics() {
  static const std::array<Arithmetic, 4> all{{{profile("ieee"), Order::lanes(8)},
                                              {profile("opencl"), Order::any()},
                                              {profile("opencl"), Order::any()},
                                              {profile("webgpu"), Order::lanes(4)}}};
  return all;
}

template <std::invocable<std::size_t> Analyse>
auto at_once(const Analyse& analyse) {
  std::array<std::future<decltype(analyse(0))>, 4> running;
  for (std::size_t i = 0; i < running.size(); ++i)
    running[i] = std::async(std::launch::async, analyse, i);
  return std::array{running[0].get(), running[1].get(), running[2].get(), running[3].get()};
}

/// The second is large enough for balls.
constexpr std::array<std::size_t, 2> sizes{30, 4099};

}  // namespace

TEST_CASE("analyses that overlap give the bounds and bands that they give alone") {
  for (const std::size_t size : sizes) {
    const std::vector<float> x = uniform<float>(size, 1, 2, 1);
    for (const auto place : {in_place, in_new_thread, in_openmp}) {
      std::barrier all(4);
      const auto found = at_once([&](std::size_t i) {
        const auto kernel = mean_in(place, [&] { all.arrive_and_wait(); });
        const Tolerance tolerance = analyze<float>(arithmetics()[i], kernel, x);
        all.arrive_and_drop();
        return figures(tolerance);
      });
      for (std::size_t i = 0; i < found.size(); ++i) {
        CAPTURE(size);
        CAPTURE(i);
        CHECK(found[i] == figures(analyze<float>(arithmetics()[i], mean_in(in_place), x)));
      }
      CHECK(found[0] != found[1]);
    }
  }
}

TEST_CASE("a finding goes to the analysis whose thread made it") {
  const float three = uniform<float>(1, 3, 3.5, 2)[0];
  for (const auto place : {in_place, in_new_thread, in_openmp}) {
    std::barrier all(4);
    const auto found = at_once([&](std::size_t i) {
      const auto kernel = [&]<Real T>(T x) {
        place([&] {
          all.arrive_and_wait();
          if (i == 0 && T(1) / 3 * 3 < 1) x = 0;
          if (i == 1) x = T(1 / three);
          all.arrive_and_wait();
        });
        return x;
      };
      Tolerance tolerance = prove<float>({}, kernel, 1.0F);
      all.arrive_and_drop();
      return tolerance;
    });
    for (std::size_t i = 0; i < found.size(); ++i) {
      CHECK((found[i].outputs[0][0].lo == 0) == (i == 0));
      CHECK(std::isfinite(found[i].outputs[0][0].hi) == (i != 1));
    }
  }
}

TEST_CASE("iterations and searches for a cause overlap too") {
  const std::vector<float> x = uniform<float>(30, 1, 2, 3);
  const auto both = [&](std::size_t i, const Place& place, const Work& meanwhile) {
    const auto step = [&](auto value) {
      place([&] {
        meanwhile();
        value = 3 * value - 2.5 * value + 1;
      });
      return value;
    };
    const Arithmetic& arithmetic = arithmetics()[i];
    const auto short_mean = static_cast<float>(sum(std::span(x).first(29))) / 30;
    return std::pair(
        figures(iterate<float>(arithmetic.profile, step, 0.7F, 40)),
        to_string(verify<float>(arithmetic, short_mean, mean_in(place, meanwhile), x)));
  };
  std::barrier all(4);
  const auto found = at_once([&](std::size_t i) {
    auto own = both(i, in_new_thread, [&] { all.arrive_and_wait(); });
    all.arrive_and_drop();
    return own;
  });
  Pool pool;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto alone = both(i, in_place, [] {});
    CHECK(found[i] == alone);
    CHECK(both(i, std::ref(pool), [] {}) == alone);
  }
}

TEST_CASE("a pool that is older than the analyses works for each of them") {
  Pool pool;
  for (const std::size_t size : sizes) {
    const std::vector<float> x = uniform<float>(size, 1, 2, 4);
    const auto found = at_once([&](std::size_t i) {
      return figures(analyze<float>(arithmetics()[i], mean_in(std::ref(pool)), x));
    });
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto alone = figures(analyze<float>(arithmetics()[i], mean_in(in_place), x));
      CHECK(figures(analyze<float>(arithmetics()[i], mean_in(std::ref(pool)), x)) == alone);
      // Balls may give way to Bounded here.
      if (size == sizes[0]) CHECK(found[i] == alone);
      CHECK(found[i][2] - found[i][1] ==
            doctest::Approx(alone[2] - alone[1]).scale(0).epsilon(0.34));
    }
  }
  const std::vector<float> x = uniform<float>(300, 1, 2, 5);
  CHECK(to_string(runs<float>(arithmetics()[0], mean_in(std::ref(pool)), x)) ==
        to_string(runs<float>(arithmetics()[0], mean_in(in_place), x)));
}

TEST_CASE("no finding is lost in a pool") {
  const float three = uniform<float>(1, 3, 3.5, 6)[0];
  for (const std::size_t size : sizes) {
    Pool pool;
    const std::vector<float> x(size, 1);
    const auto branches = [&]<Real T>(std::span<const T> all) {
      bool is_less = false;
      pool([&] { is_less = all[0] / 3 * 3 < 1; });
      return all[0] * (is_less ? 0 : 1);
    };
    CHECK(prove<float>({}, branches, x).outputs[0][0].lo == 0);
    const auto handed_over = [&]<Real T>(std::span<const T> all) {
      const Condition condition = all[0] / 3 * 3 < 1;
      bool is_less = false;
      pool([&] { is_less = condition; });
      return all[0] * (is_less ? 0 : 1);
    };
    CHECK(prove<float>({}, handed_over, x).outputs[0][0].lo == 0);
    const auto rounds = [&]<Real T>(std::span<const T>) {
      T third = 0;
      pool([&] { third = T(1 / three); });
      return third;
    };
    CHECK(std::isinf(prove<float>({}, rounds, x).outputs[0][0].hi));
    CHECK(std::isinf(analyze<float>({}, rounds, x).outputs[0][0].hi));
  }
}

TEST_CASE("a pool that one kernel starts may work for another") {
  const std::vector<float> x = uniform<float>(300, 1, 2, 7);
  const auto alone = figures(prove<float>(arithmetics()[0], mean_in(in_place), x));
  std::optional<Pool> pool;
  bool is_first = true;
  const auto lends = [&](auto value) {
    if (!std::exchange(is_first, false)) return value;
    pool.emplace();
    in_new_thread([&] {
      CHECK(figures(prove<float>(arithmetics()[0], mean_in(std::ref(*pool)), x)) == alone);
    });
    return value;
  };
  CHECK(check(prove<float>(profile("opencl"), lends, 1.0F), 1.0F).verdict == Verdict::pass);
}

TEST_CASE("a kernel's thread may start an analysis") {
  const std::vector<float> x = uniform<float>(300, 1, 2, 8);
  const auto inner = [&] {
    return figures(analyze<float>(arithmetics()[0], mean_in(in_new_thread), x));
  };
  const auto inner_alone = inner();
  const auto outer_alone = figures(analyze<float>(arithmetics()[3], mean_in(in_place), x));
  Pool pool;
  for (const Place& place : {Place(in_new_thread), Place(in_openmp), Place(std::ref(pool))}) {
    const auto outer = mean_in(place, [&] { CHECK(inner() == inner_alone); });
    CHECK(figures(analyze<float>(arithmetics()[3], outer, x)) == outer_alone);
  }
}

TEST_CASE("an analysis that would wait for the one around it is refused") {
  const std::vector<float> x = uniform<float>(300, 1, 2, 9);
  Pool pool;
  const auto pooled = mean_in(std::ref(pool));
  const auto outer = [&](auto all) {
    in_new_thread([&] { prove<float>({}, pooled, x); });
    return pooled(all);
  };
  check_has(error_of([&] { prove<float>({}, outer, x); }), "one after the other");
  CHECK(std::isfinite(prove<float>({}, pooled, x).outputs[0][0].hi));
}

TEST_CASE("an order that is too shallow is an error in any thread") {
  const std::vector<float> x = uniform<float>(8, 1, 2, 9);
  const Arithmetic shallow(profile("ieee"), Order::depth(1));
  for (const bool is_norm : {false, true}) {
    const auto kernel = [&]<class T>(std::span<const T> all) {
      std::vector<T> result;
      in_openmp([&] {
        const Tensor<T> row(all, {all.size()});
        result = (is_norm ? layer_norm(row, 1e-5F) : softmax(row)).elements();
      });
      return result;
    };
    check_has(error_of([&] { analyze<float>(shallow, kernel, x); }), "a depth of at least");
    check_has(error_of([&] { worst_case<float>(shallow, kernel, between(1, 2, 8)); }),
              "a depth of at least");
  }
}

TEST_CASE("a range takes OpenMP's reductions") {
  const auto kernel = []<class T>(std::span<const T> all) {
    T total = 0;
#ifdef _OPENMP
#pragma omp parallel for num_threads(2) reduction(+ : total)
#endif
    for (std::size_t i = 0; i < 100; ++i) total += all[i];
    return total;
  };
  const WorstCase worst = worst_case<float>(profile("ieee"), kernel, between(1, 2, 100));
  CHECK(worst.relative / 0x1p-24 == doctest::Approx(99).epsilon(0.003));
}

TEST_CASE("an unrelated thread and an analysis do not notice each other") {
  const float three = uniform<float>(1, 3, 3.5, 10)[0];
  const auto unrelated = [&] {
    const std::vector<Bounded<float>> thirds(40, Bounded<float>(1 / three) / 3);
    const std::string refusal = error_of([] { return bool{Bounded<float>(1) / 3 * 3 < 1}; });
    const std::vector<float> plain = uniform<float>(300, 1, 2, 11);
    return to_string(sum(thirds)) + refusal + std::to_string(sum(plain));
  };
  const std::string alone = unrelated();
  check_has(alone, "different branches");
  Pool other;
  const auto kernel = mean_in(in_place, [&] { other([&] { CHECK(unrelated() == alone); }); });
  for (const std::size_t size : sizes) {
    const std::vector<float> x = uniform<float>(size, 1, 2, 12);
    const Tolerance tolerance = analyze<float>(arithmetics()[0], kernel, x);
    CHECK(figures(tolerance) == figures(analyze<float>(arithmetics()[0], mean_in(in_place), x)));
    CHECK(check(tolerance, 1.0F).verdict == Verdict::fail);
  }
  runs<float>(arithmetics()[0], kernel, uniform<float>(300, 1, 2, 13));
}

TEST_CASE("MPFR keeps its flags and its range, and a thread leaves none of its memory behind") {
  const auto analyse = [] {
    analyze<float, Precise>(
        {}, [](auto x) { return sin(x) + log(x) / 0; }, 1e5F);
  };
  for (const mpfr_flags_t flags : {0, MPFR_FLAGS_ALL}) {
    mpfr_set_emax(10);
    mpfr_flags_restore(flags, MPFR_FLAGS_ALL);
    analyse();
    CHECK(mpfr_flags_save() == flags);
    CHECK(mpfr_get_emax() == 10);
    mpfr_set_emax(MPFR_EMAX_DEFAULT);
  }
  static std::atomic<int> made{0};
  static std::atomic<int> freed{0};
  mp_set_memory_functions([](std::size_t bytes) { return ++made, std::malloc(bytes); }, nullptr,
                          [](void* block, std::size_t) { ++freed, std::free(block); });
  std::thread(analyse).join();
  mp_set_memory_functions(nullptr, nullptr, nullptr);
  CHECK(made > 0);
  CHECK(freed == made);
}

}  // namespace errbound::test::threads
