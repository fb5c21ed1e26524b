#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/verify/text.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound {

/// Each value is the program's exit code for that verdict.
enum class Verdict : std::uint8_t {
  pass = 0,          ///< Inside the bound and the typical band, and the check had power.
  fail = 1,          ///< Proven not to be rounding under the declared arithmetic.
  suspect = 3,       ///< Inside the bound, but far beyond typical rounding. It is no proof.
  inconclusive = 4,  ///< A branch was undecided, or the check had no power.
};

constexpr std::string_view name(Verdict verdict) {
  constexpr std::array<std::string_view, 5> names{"pass", "fail", "", "suspect", "inconclusive"};
  return names[static_cast<std::size_t>(verdict)];
}

inline std::ostream& operator<<(std::ostream& stream, Verdict verdict) {
  return stream << name(verdict);
}

/// One element of a result, beside its bound.
struct Element {
  std::string output;
  Shape shape;            ///< Of the output.
  std::size_t index = 0;  ///< Flat and row-major.
  double got = 0;
  Bound bound;
  /// The error over the tolerance; if it is outside, over the bound's reach on that side.
  double used = 0;
};

/// How a result stands to the typical band. These are statistics, and prove nothing.
struct Typicality {
  std::size_t beyond = 0;    ///< Elements beyond their band.
  double max_tolerance = 0;  ///< The band's largest finite half-width.
  Element worst{};           ///< Its `used` is the error over that element's half-width.
  double whole_used = 0;     ///< The RMS of an output's errors, over its limit; the largest.

  bool is_suspect() const {
    return beyond > 0 || detail::Bits(whole_used).rank() > detail::Bits(1.0).rank();
  }
};

/// The smallest error that the check catches in 90% of the elements that are not exact, in the
/// output where that is largest. It may be infinite.
struct Sensitivity {
  double error = 0;         ///< By the tighter of the bound and the band, with what printing hides.
  double proven_error = 0;  ///< By the proven bound alone.
  double rms = 0;           ///< Of those elements' references.
};

struct Report {
  /// How many of the elements outside are listed.
  static constexpr std::size_t most_listed = 5;

  Verdict verdict = Verdict::inconclusive;
  std::string arithmetic;
  std::size_t count = 0;       ///< Elements checked.
  std::size_t violations = 0;  ///< Elements outside the proven bound.
  double max_tolerance = 0;    ///< The largest proven half-width, which may be infinite.
  std::optional<Element> worst;
  std::vector<Element> outside;     ///< The first few.
  std::vector<std::string> causes;  ///< Where the bad elements lie, and what would explain them.
  std::vector<std::string> notes;   ///< Why there is no verdict or no bound, and what to declare.
  std::optional<Typicality> typical{};  ///< Unless no element has a band.
  Sensitivity power{};

  explicit operator bool() const { return verdict == Verdict::pass; }
};

namespace detail {

inline std::string describe(const Bound& bound) {
  if (Bits(bound.lo).rank() > Bits(bound.hi).rank()) return "only nan";
  return std::string("[").append(number_text(bound.lo)) + ", " + number_text(bound.hi) + "]" +
         (bound.may_be_nan ? " or nan" : "");
}

inline std::string describe_use(const double& used) {
  if (!Bits(used).is_finite()) return "is beyond any multiple of its tolerance";
  if (used > 1) return "is off by " + number_text(used, 3) + " times its tolerance";
  return "used " + number_text(100 * used, 3) + "% of its tolerance";
}

inline std::string headline(const Report& report) {
  const std::string all = count_text(report.count, "element");
  if (report.verdict != Verdict::suspect || !report.typical) {
    return std::to_string(report.violations) + " of " + all + " outside the proven bound";
  }
  const std::size_t beyond = report.typical->beyond;
  return (beyond > 0 ? std::to_string(beyond) + " of " + all : "the errors as a whole are") +
         " beyond the typical band (statistical), none outside the proven bound";
}

inline std::string describe(const Typicality& typical, std::size_t count) {
  const auto use = [](const double& used) {
    if (!Bits(used).is_finite()) return std::string("is beyond any multiple of it");
    if (used > 1) return "is off by " + number_text(used, 3) + " times that";
    return "used " + number_text(100 * used, 3) + "%";
  };
  const Element& worst = typical.worst;
  std::string text = (count > 1 ? "up to " : "") + number_text(typical.max_tolerance, 3) +
                     " (statistical); " + element_text(worst.output, worst.shape, worst.index) +
                     " " + use(worst.used);
  return count > 1 ? text + ", and the whole " + use(typical.whole_used) : text;
}

inline std::string describe(const Sensitivity& power) {
  if (!Bits(power.error).is_finite()) return "no finite error is sure to be caught";
  if (Bits(power.error).rank() == 0) return "any error is caught: the result must be exact";
  std::string text = "errors above " + number_text(power.error, 3);
  if (Bits(power.rms).rank() != 0) {
    text += " (" + number_text(100 * power.error / power.rms, 3) + "% of the RMS)";
  }
  text += " are caught";
  if (!Bits(power.proven_error).is_finite()) return text + ", but none is proven";
  if (Bits(power.proven_error).rank() == Bits(power.error).rank()) return text + " and proven";
  return text + ", and those above " + number_text(power.proven_error, 3) + " proven";
}

}  // namespace detail

inline std::string to_string(const Report& report) {
  using detail::number_text;
  const detail::DefaultEnvironment environment;
  std::string text = std::string(name(report.verdict)) + ": " + detail::headline(report) + "\n";
  const auto row = [&text](std::string label, const std::string& content) {
    label.resize(12, ' ');
    text += "  " + label + content + "\n";
  };
  const auto place = [](const Element& element) {
    return detail::element_text(element.output, element.shape, element.index);
  };
  row("arithmetic", report.arithmetic);
  row("tolerance", (report.count > 1 ? "up to " : "") + number_text(report.max_tolerance, 3));
  if (report.worst) {
    row("worst", place(*report.worst) + " " + detail::describe_use(report.worst->used));
    row("  got", number_text(report.worst->got));
    row("  reference", number_text(report.worst->bound.reference));
    row("  allowed", detail::describe(report.worst->bound));
  }
  if (report.violations > 1) {
    std::string places;
    for (const Element& element : report.outside) {
      places += (places.empty() ? "" : ", ") + place(element);
    }
    row("outside", places + (report.violations > report.outside.size() ? ", ..." : ""));
  }
  if (report.typical) row("typical", detail::describe(*report.typical, report.count));
  row("power", detail::describe(report.power));
  for (const std::string& cause : report.causes) row("cause", cause);
  for (const std::string& note : report.notes) row("note", note);
  return text;
}

inline std::ostream& operator<<(std::ostream& stream, const Report& report) {
  return stream << to_string(report);
}

}  // namespace errbound
