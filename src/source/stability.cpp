// Compares the typical errors of a kernel and of its reference. All of this is statistics.

#include <future>
#include <map>

#include <fmt/core.h>

#include <errbound/verify/element_needs.hpp>

#include "source/encoding.hpp"
#include "source/questions.hpp"

namespace errbound::source {
namespace {

/// Three bits. docs/evidence/real-kernels.md has the ratios of right kernels.
constexpr double far_wider = 8;

/// Finds the line at which a run loses most.
class LossFinder : public HostNumbers {
 public:
  explicit LossFinder(Format inputs) : inputs_(inputs) {}

  Value apply(const Instruction& instruction, const Value& a, const Value& b,
              const Value& c) override {
    Value result = HostNumbers::apply(instruction, a, b, c);
    const Format format = instruction.format;
    const auto size = [format](const Value& x) { return std::fabs(decoded(format, x.bits)); };
    if (instruction.location == 0) return result;
    const bool is_sum = instruction.op == Op::fma || (instruction.op == Op::binary &&
                                                      Binary{instruction.kind} <= Binary::subtract);
    const double operand = instruction.op == Op::fma ? size(c) : std::max(size(a), size(b));
    if (instruction.op != Op::convert && instruction.op != Op::from_integer &&
        std::isfinite(operand) && std::isinf(size(result))) {
      note(instruction.location, "it overflows here", 1000);
    } else if (!holds(format, inputs_)) {
      note(instruction.location, "it rounds to a narrower format here",
           info(inputs_).precision - info(format).precision);
    } else if (is_sum && operand > 0 && std::isfinite(operand)) {
      const double bits = std::log2(operand / size(result));
      note(instruction.location, "nearly equal numbers cancel here",
           std::clamp<double>(bits, 0, info(format).precision), &instruction);
    }
    return result;
  }

  struct Loss {
    Location location = 0;
    const char* cause = "";
    double bits = 0;
    double count = 0;

    double mean() const { return bits / std::max(count, 1.0); }
  };

  Loss worst() const {
    Loss found;
    for (const auto& [key, own] : losses_) found = own.mean() > found.mean() ? own : found;
    return found;
  }

 private:
  void note(Location location, const char* cause, double bits,
            const Instruction* instruction = nullptr) {
    Loss& own = losses_[{instruction, location}];
    own = {location, cause, own.bits + bits, own.count + 1};
  }

  Format inputs_;
  std::map<std::pair<const Instruction*, Location>, Loss> losses_;
};

double width_of(const Band& band) { return 3 * band.spread + band.slack; }

/// The ratio of the widths that a tenth of the elements reach, so that a few at a jump or a pole do
/// not decide it.
double ratio_in(const Pairing& pairing, std::size_t k, const Output& ours, const Output& theirs) {
  const detail::ElementNeeds sizes(theirs, Need::percent(100));
  const detail::ElementNeeds allowed(theirs, pairing.approximation.value_or(Need()));
  std::vector<double> ratios;
  for (std::size_t i = 0; i < theirs.bounds.size(); ++i) {
    const double rounding = pairing.resolution(k, i, sizes.of(theirs[i]).value()) / 2;
    const double meant = pairing.approximation ? allowed.of(theirs[i]).value() / far_wider : 0;
    const double wanted = std::max({width_of(theirs.typical[i]), rounding, meant});
    double own = 0;
    for (std::size_t part = i; part < ours.bounds.size(); part += theirs.bounds.size()) {
      own = std::hypot(own, width_of(ours.typical[part]));
    }
    const bool is_known = std::isfinite(wanted) && std::isfinite(theirs[i].reference);
    if (is_known && rounding > 0 && theirs.typical[i].spread + ours.typical[i].spread != 0) {
      ratios.push_back(std::isnan(own) ? HUGE_VAL : own / wanted);
    }
  }
  if (ratios.empty()) return 1;
  const auto tenth = ratios.begin() + static_cast<std::ptrdiff_t>(ratios.size() / 10);
  std::nth_element(ratios.begin(), tenth, ratios.end(), std::greater());
  return *tenth;
}

}  // namespace

Finding check_stability(const Pairing& pairing, const Arithmetic& arithmetic) {
  auto later = std::async(std::launch::async, [&] {
    return as_errors(pairing.reference, [&] {
      return pairing.reference.simulate({arithmetic.profile, Order::any()});
    });
  });
  const std::vector<detail::Gathered> ours = pairing.kernel.simulate(arithmetic);
  const std::vector<detail::Gathered> theirs = later.get();
  double worst = 0;
  std::size_t position = 0;
  for (std::size_t k = 0; k < ours.size(); ++k) {
    const double ratio = ratio_in(pairing, k, ours[k].output, theirs[k].output);
    if (ratio > worst) position = k;
    worst = std::max(worst, ratio);
  }
  const std::string times =
      worst >= 1e6 ? "over a million" : fmt::format("{:.{}f}", worst, worst < 10 ? 1 : 0);
  Finding finding{worst > far_wider ? Verdict::suspect : Verdict::pass, Basis::statistics,
                  fmt::format("the typical errors of {} are {} times the reference's (statistical)",
                              ours[position].output.name, times)};
  if (finding.verdict == Verdict::pass) return finding;
  LossFinder finder(pairing.reference.widest_operation());
  pairing.kernel.run_in(finder);
  const LossFinder::Loss loss = finder.worst();
  const Program& program = pairing.kernel.program();
  const Selection& output = pairing.kernel.outputs()[position];
  const Location line =
      loss.mean() >= 2 ? loss.location : pairing.kernel.writer(output.argument, output[0]);
  finding.place = program.place(line);
  if (loss.mean() >= 2)
    finding.details.emplace_back("cause", program.describe(line) + ": " + loss.cause);
  return finding;
}

}  // namespace errbound::source
