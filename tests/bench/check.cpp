// `check` beside a copy of the data that it reads, and beside numpy.allclose. All use one thread.

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <errbound/verify/check.hpp>

#include "bench/bench.hpp"
#include "property/random.hpp"

namespace errbound::bench::checking {
namespace {

/// A result with ordinary rounding errors, and the tolerances that it passes.
struct Data {
  explicit Data(std::size_t rows) {
    Output output{"result", {rows, 8192}, Format::f32, {}, {}, {{}, 7, 2}};
    output.bounds.reserve(output.size());
    output.typical.elements.reserve(output.size());
    singles.reserve(output.size());
    property::Random random(0);
    for (std::size_t left = output.size(); left > 0; --left) {
      const double reference = 2 * random.fraction() - 1;
      const double width = 1e-4 * (1 + random.fraction());
      output.bounds.push_back({reference, reference - width, reference + width});
      output.typical.elements.push_back({width / 100, 6e-8});
      singles.push_back(static_cast<float>(reference + width / 50 * (random.fraction() - 0.5)));
    }
    doubles.assign(singles.begin(), singles.end());
    tolerance.outputs.push_back(std::move(output));
    bands.swap(this->output().typical.elements);
  }

  Output& output() { return tolerance.outputs.front(); }

  template <class F>
  Contender checking(const std::vector<F>& result, Verdict expected, bool with_band = false) {
    return {"check", [this, &result, expected, with_band] {
              if (with_band) bands.swap(output().typical.elements);
              const Verdict verdict = check(tolerance, result).verdict;
              if (with_band) bands.swap(output().typical.elements);
              if (verdict != expected)
                throw std::logic_error("check gave " + std::string(name(verdict)));
            }};
  }

  Tolerance tolerance;
  std::vector<Band> bands;
  std::vector<float> singles;
  std::vector<double> doubles;
};

/// Into memory that exists. At large scales, it is written more than once.
class Copier {
 public:
  template <class... T>
  Contender copying(const std::vector<T>&... data) {
    return {"memcpy", [this, &data...] { (copy(std::as_bytes(std::span(data))), ...); }};
  }

 private:
  void copy(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const std::size_t size = std::min(bytes.size(), room_.size());
      std::memcpy(room_.data(), bytes.data(), size);
      keep(room_.front());
      bytes = bytes.subspan(size);
    }
  }

  std::vector<std::byte> room_ = std::vector<std::byte>(std::size_t{1} << 30);
};

/// For a result in f32 against references in f64, as `check` has them.
std::optional<double> numpy_seconds(std::size_t count) {
  const std::string script = fmt::format(
      "import numpy, timeit; reference = numpy.random.default_rng(1).uniform(-1, 1, {}); "
      "result = reference.astype(numpy.float32); "
      "print(min(timeit.repeat(lambda: numpy.allclose(result, reference), number=1, repeat=3)))",
      count);
  for (const char* python : {"/usr/bin/python3", "python3"}) {
    std::FILE* child = popen(fmt::format("{} -c '{}' 2>/dev/null", python, script).c_str(), "r");
    if (child == nullptr) continue;
    double seconds = 0;
    const bool has_answered = std::fscanf(child, "%lf", &seconds) == 1;
    if (pclose(child) == 0 && has_answered) return seconds;
  }
  return std::nullopt;
}

void compare_failures(const Bench& bench, const std::string& work, Data& data,
                      const Contender& copy) {
  std::vector<float>& result = data.singles;
  result[result.size() / 2] = 2;
  bench.compare(work + ", one bad", data.checking(result, Verdict::fail), {copy});
  for (float& value : result) value += 1;
  bench.compare(work + ", all bad", data.checking(result, Verdict::fail), {copy});
}

void run(const Bench& bench) {
  const std::size_t rows = bench.scaled(4096);
  const std::size_t count = rows * 8192;
  // Before our own data, so that the two never need memory together.
  const std::optional<double> numpy = numpy_seconds(count);
  const std::string work = fmt::format("`check`, {} elements", count);
  Data data(rows);
  Copier copier;
  const std::vector<Bound>& bounds = data.output().bounds;

  const Contender plain = data.checking(data.singles, Verdict::pass);
  bench.compare(work, plain, {copier.copying(bounds, data.singles)});
  if (numpy) {
    Bench::print(work, "check", Bench::best_seconds({plain.work}).front(), "numpy.allclose",
                 *numpy);
  } else {
    fmt::print("| {} | | numpy.allclose: python3 has no numpy | |\n", work);
  }
  bench.compare(work + ", with the band", data.checking(data.singles, Verdict::pass, true),
                {copier.copying(bounds, data.bands, data.singles), {"without", plain.work}});
  bench.compare(work + ", f64", data.checking(data.doubles, Verdict::pass),
                {copier.copying(bounds, data.doubles), {"f32", plain.work}});
  compare_failures(bench, work, data, copier.copying(bounds, data.singles));
}

const bool added = add_suite("check", run);

}  // namespace
}  // namespace errbound::bench::checking
