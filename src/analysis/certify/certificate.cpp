#include <errbound/analysis/certificate.hpp>

#include <array>
#include <cmath>
#include <ostream>

#include "rules/mpfr_scope.hpp"

namespace errbound {
namespace {

std::string limit_text(double limit, mpfr_rnd_t direction) {
  const detail::MpfrScope scope;
  MPFR_DECL_INIT(value, 53);  // NOLINT(modernize-avoid-c-arrays): MPFR's macro
  mpfr_set_d(value, limit, MPFR_RNDN);
  std::array<char, 32> text{};
  mpfr_snprintf(text.data(), text.size(), "%.4R*g", direction, value);
  return text.data();
}

std::string distance_text(const Distance& distance) {
  if (std::isinf(distance.lo)) return "infinite";
  const std::string lo = limit_text(distance.lo, MPFR_RNDD);
  const std::string hi = limit_text(distance.hi, MPFR_RNDU);
  if (std::isinf(distance.hi)) return distance.lo > 0 ? "at least " + lo : "unknown";
  return distance.lo > 0 ? "between " + lo + " and " + hi : "at most " + hi;
}

std::string finding_text(Verdict verdict) {
  if (verdict == Verdict::pass) return "the result meets";
  if (verdict == Verdict::fail) return "the result does not meet";
  return "it is not shown whether the result meets";
}

}  // namespace

std::string to_string(const Certificate& certificate) {
  const detail::DefaultEnvironment environment;
  std::string text = std::string(name(certificate.verdict)) + ": " +
                     finding_text(certificate.verdict) + " the accuracy " +
                     detail::number_text(certificate.accuracy) + "\n";
  const auto row = [&text](std::string label, const std::string& content) {
    label.resize(12, ' ');
    text += "  " + label + content + "\n";
  };
  row("distance", distance_text(certificate.distance));
  if (std::isfinite(certificate.radius())) {
    if (certificate.biases) {
      row("  weights", distance_text(certificate.weights));
      row("  biases", distance_text(*certificate.biases));
    }
    row("apart", "two results this near the optimum may differ by up to " +
                     limit_text(certificate.apart, MPFR_RNDU));
  }
  for (const std::string& note : certificate.notes) row("note", note);
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Certificate& certificate) {
  return stream << to_string(certificate);
}

}  // namespace errbound
