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
  inconclusive = 4,  ///< Neither rejected nor shown to be right. The report says why.
};

constexpr std::string_view name(Verdict verdict) {
  constexpr std::array<std::string_view, 5> names{"pass", "fail", "", "suspect", "inconclusive"};
  return names[static_cast<std::size_t>(verdict)];
}

inline std::ostream& operator<<(std::ostream& stream, Verdict verdict) {
  return stream << name(verdict);
}

/// What a verdict rests on. It is a proof for `fail`, and for a `pass` in which the proven bound
/// alone has power.
enum class Basis : std::uint8_t { proof, statistics };

constexpr std::string_view name(Basis basis) {
  return basis == Basis::proof ? "proof" : "statistics";
}

inline std::ostream& operator<<(std::ostream& stream, Basis basis) { return stream << name(basis); }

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
  Basis basis = Basis::statistics;
  /// Elements inside the bound that are off by more than their need, or NaN or infinite where the
  /// reference is not. If none is outside, `worst` is one of them.
  std::size_t beyond_need = 0;
  std::size_t unbounded = 0;      ///< Elements whose proven bound is infinite.
  std::string doubt{};            ///< Why it is `inconclusive`, in a few words.
  bool undecided_branch = false;  ///< As in the Tolerance: the bounds are then no proof.

  explicit operator bool() const { return verdict == Verdict::pass; }
};

namespace detail {

ERRBOUND_LEAN inline void write_bound(Prose text, const Bound& bound) {
  if (Bits(bound.lo).rank() > Bits(bound.hi).rank()) {
    text << "only nan";
  } else {
    text << "[" << Figure{bound.lo} << ", " << Figure{bound.hi}
         << (bound.may_be_nan ? "] or nan" : "]");
  }
}

/// The words for what a share is taken of, when it is infinite, above 1, or at most 1.
struct Yardstick {
  const char* beyond;
  const char* above;
  const char* within;
};
inline constexpr Yardstick of_tolerance{"its tolerance", "its tolerance", " of its tolerance"};
inline constexpr Yardstick of_band{"it", "that", ""};

ERRBOUND_LEAN inline void write_use(Prose text, const double& used, const Yardstick& of) {
  if (!Bits(used).is_finite()) {
    text << "is beyond any multiple of " << of.beyond;
  } else if (used > 1) {
    text << "is off by " << Figure{used, 3} << " times " << of.above;
  } else {
    text << "used " << Figure{100 * used, 3} << "%" << of.within;
  }
}

ERRBOUND_LEAN inline void write_place(Prose text, const Element& element) {
  write_element(text, element.output, element.shape, element.index);
}

ERRBOUND_LEAN inline void write_headline(Prose text, const Report& report) {
  const Counted all{report.count, "element"};
  if (report.verdict == Verdict::inconclusive) {
    text << report.doubt;
  } else if (report.undecided_branch &&
             (report.violations > 0 || report.verdict == Verdict::pass)) {
    text << report.violations << " of " << all
         << " outside the bound of the paths that were followed (statistical)";
  } else if (report.verdict == Verdict::suspect && report.typical) {
    if (report.typical->beyond > 0) {
      text << report.typical->beyond << " of " << all;
    } else {
      text << "the errors as a whole are";
    }
    text << " beyond the typical band (statistical)";
    if (report.unbounded == 0 && !report.undecided_branch)
      text << ", none outside the proven bound";
  } else if (report.verdict == Verdict::pass && report.basis == Basis::statistics) {
    text << "0 of " << all << " beyond the typical band (statistical); the proven bound alone is "
         << "too wide to tell";
  } else if (report.verdict == Verdict::pass && report.unbounded > 0) {
    text << report.count - report.unbounded << " of " << all << " inside the proven bound, and "
         << report.unbounded << " without one, but within the need";
  } else {
    text << report.violations << " of " << all << " outside the proven bound";
  }
}

ERRBOUND_LEAN inline void write_typical(Prose text, const Typicality& typical, std::size_t count) {
  text << (count > 1 ? "up to " : "") << Figure{typical.max_tolerance, 3} << " (statistical); ";
  write_place(text, typical.worst);
  write_use(text << " ", typical.worst.used, of_band);
  if (count > 1) write_use(text << ", and the whole ", typical.whole_used, of_band);
}

ERRBOUND_LEAN inline void write_power(Prose text, const Sensitivity& power) {
  if (!Bits(power.error).is_finite()) {
    text << "no finite error is sure to be caught";
    return;
  }
  if (Bits(power.error).rank() == 0) {
    text << "any error is caught: the result must be exact";
    return;
  }
  text << "errors above " << Figure{power.error, 3};
  if (Bits(power.rms).rank() != 0) {
    text << " (" << Figure{100 * power.error / power.rms, 3} << "% of the RMS)";
  }
  text << " are caught";
  if (!Bits(power.proven_error).is_finite()) {
    text << ", but none is proven";
  } else if (Bits(power.proven_error).rank() == Bits(power.error).rank()) {
    text << " and proven";
  } else {
    text << ", and those above " << Figure{power.proven_error, 3} << " proven";
  }
}

ERRBOUND_LEAN inline void write_report(Prose text, const Report& report) {
  write_headline(text << name(report.verdict) << ": ", report);
  text << "\n  arithmetic  " << report.arithmetic;
  text << "\n  tolerance   " << (report.count > 1 ? "up to " : "")
       << Figure{report.max_tolerance, 3};
  if (report.worst) {
    const Element& worst = *report.worst;
    write_place(text << "\n  worst       ", worst);
    if (report.violations == 0 && report.beyond_need > 0) {
      text << " is off by more than its need, though not outside its bound";
    } else {
      write_use(text << " ", worst.used, of_tolerance);
    }
    text << "\n    got       " << Figure{worst.got};
    text << "\n    reference " << Figure{worst.bound.reference};
    write_bound(text << "\n    allowed   ", worst.bound);
  }
  if (report.violations > 1) {
    text << "\n  outside     ";
    for (std::size_t i = 0; i < report.outside.size(); ++i) {
      write_place(text << (i == 0 ? "" : ", "), report.outside[i]);
    }
    if (report.violations > report.outside.size()) text << ", ...";
  }
  if (report.typical) write_typical(text << "\n  typical     ", *report.typical, report.count);
  write_power(text << "\n  power       ", report.power);
  for (const std::string& cause : report.causes) text << "\n  cause       " << cause;
  for (const std::string& note : report.notes) text << "\n  note        " << note;
  text << "\n";
}

inline std::string describe(const Bound& bound) { return written(write_bound, bound); }

inline std::string describe_use(const double& used) {
  return written(write_use, used, of_tolerance);
}

inline std::string headline(const Report& report) { return written(write_headline, report); }

}  // namespace detail

ERRBOUND_LEAN inline std::string to_string(const Report& report) {
  const detail::DefaultEnvironment environment;
  return detail::written(detail::write_report, report);
}

inline std::ostream& operator<<(std::ostream& stream, const Report& report) {
  return stream << to_string(report);
}

}  // namespace errbound
