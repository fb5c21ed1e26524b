// Kernels with every kind of parameter. MISTAKE in the environment spoils a declaration.

#include <errbound/command_line.hpp>
#include <errbound/tensor.hpp>

#include <cstdlib>
#include <map>
#include <string>

namespace {

using errbound::Command;
namespace p = errbound::parameter;

const auto gemm = []<class T>(std::span<const T> a, std::span<const T> b, std::size_t k) {
  const std::size_t n = b.size() / k;
  std::vector<T> c(a.size() / k * n);
  for (std::size_t i = 0; i < c.size(); ++i) {
    c[i] = errbound::sum(k, [&](std::size_t j) { return a[i / n * k + j] * b[j * n + i % n]; });
  }
  return c;
};

/// Gathers, scales over and over, and totals.
const auto decay = []<class T>(const T* x, std::span<const std::int64_t> places, const T& rate,
                               std::size_t steps, std::size_t n, T* y, T* total) {
  *total = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (static_cast<std::size_t>(places[i]) >= n) throw errbound::Error("a place is outside x");
    y[i] = x[places[i]];
    for (std::size_t step = 0; step < steps; ++step) y[i] *= rate;
    *total += y[i];
  }
};

std::vector<Command> commands(const std::string& mistake) {
  const auto m = p::count("m");
  const auto k = p::count("k", "the terms of each sum");
  const auto n = p::count("n");
  const auto product = [&](const std::string& name, const auto& left) {
    return Command(name, "a matrix product", gemm, left, p::array("b", {k, n}), k);
  };
  const auto decay_into = [&](const std::string& output) {
    return Command("decay", "exponential decay", decay, p::in("x", {n}), p::integers("places", {m}),
                   p::scalar("rate"), p::steps("steps"), n, p::out(output, {m}),
                   p::out("total", {}));
  };
  const auto a = p::array("a", {m, k});
  const std::map<std::string, std::vector<Command>> all{
      {"",
       {product("gemm", a).returning({m, n}), product("flat", a),
        product("pairs", p::array("a", {m, 2})), decay_into("y")}},
      {"tensors",
       {Command(
           "gemm", "a matrix product", [](auto x, auto w) { return errbound::matmul(x, w); },
           p::tensor("a", {m, k}), p::tensor("b", {k, n}))}},
      {"no kernels", {}},
      {"kernel twice", {product("gemm", a), product("gemm", a)}},
      {"parameter twice", {product("gemm", p::array("k", {m, k}))}},
      {"output twice", {decay_into("total")}},
      {"bad name", {product("gemm", p::array("../a", {m, k}))}},
      {"bad extent", {product("gemm", p::array("a", {m, -1}))}},
      {"returns nothing", {decay_into("y").returning({m})}},
      {"returns otherwise", {product("gemm", a).returning({m, k})}},
  };
  return all.at(mistake);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an exception rightly ends the test
int main(int argc, char** argv) {
  const char* mistake = std::getenv("MISTAKE");
  return errbound::command_line(argc, argv, commands(mistake != nullptr ? mistake : ""));
}
