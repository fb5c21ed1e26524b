#include "bench/sources.hpp"

#include "bench/bench.hpp"
#include "cli/inputs.hpp"
#include "source/kernel.hpp"
#include "source/toolchain.hpp"

namespace errbound::bench {

std::function<void()> source_analysis(std::string function, const std::vector<float>& a,
                                      const std::vector<float>& b, bool with_band) {
  std::ranges::replace(function, '-', '_');
  const auto program = std::make_shared<const source::Program>(
      source::toolchain().compile({ERRBOUND_LOOPS, source::Language::c, function}));
  std::vector<source::Argument> arguments;
  for (const source::Parameter& own : program->parameters) {
    std::vector<double> values(own.name == "result" ? 1 : a.size());
    if (own.name == "a") values.assign(a.begin(), a.end());
    if (own.name == "b") values.assign(b.begin(), b.end());
    if (own.name == "n") values = {static_cast<double>(a.size())};
    arguments.push_back({&own, arguments.size(), {}, own.record, {values.size()}});
    arguments.back().assign(cli::array_of(own.name, {values.size()}, values), Format::f32, {});
  }
  return [=] {
    source::Kernel kernel(*program, {}, arguments, ~std::uint64_t{0});
    kernel.rehearse();
    keep(kernel.run(
        {.arithmetic = {}, .goal = with_band ? detail::Goal::bound : detail::Goal::proof}));
  };
}

}  // namespace errbound::bench
