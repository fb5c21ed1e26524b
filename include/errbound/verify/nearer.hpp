#pragma once

// Which of two results is nearer the truth.

#include <array>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>

#include <errbound/verify/check.hpp>

namespace errbound {

enum class Nearer : std::uint8_t { first, second, neither };

constexpr std::string_view name(Nearer nearer) {
  constexpr std::array<std::string_view, 3> names{"first", "second", "neither"};
  return names[static_cast<std::size_t>(nearer)];
}

/// One of two results. A NaN or an infinity that the reference lacks is an infinite error.
struct Contender {
  Report report;
  double rms_error = 0;
  double max_error = 0;
  std::size_t nearer_in = 0;  ///< Elements in which it is nearer than the other.
};

struct Comparison {
  Nearer nearer = Nearer::neither;  ///< By the RMS error.
  Contender first;
  Contender second;
};

namespace detail {

inline void measure(Contender& own, const Output& output, const Observations& got,
                    const Observations& other) {
  Bits largest(0.0);
  MeanSquare errors;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Bits reference(output[i].reference);
    const Bits error = distance(got[i].value, reference);
    if (error.rank() > largest.rank()) largest = error;
    if (error.rank() < distance(other[i].value, reference).rank()) ++own.nearer_in;
    if (error.is_finite()) errors.add(error.value());
  }
  largest.store(own.max_error);
  (largest.is_finite() ? Bits(errors.root()) : largest).store(own.rms_error);
}

}  // namespace detail

/// Checks two results of one output, and measures each against the reference.
/// Throws Error as `check` does, and if they are results of different outputs.
inline Comparison compare(const Tolerance& tolerance, const Result& first, const Result& second,
                          Need need = {}) {
  const detail::DefaultEnvironment environment;
  const Output& output = *detail::match(tolerance, std::span(&first, 1)).front();
  if (&output != detail::match(tolerance, std::span(&second, 1)).front()) {
    throw Error("the two results to compare must be of one output");
  }
  Comparison both{
      Nearer::neither, {check(tolerance, first, need)}, {check(tolerance, second, need)}};
  detail::measure(both.first, output, detail::Observations(first), detail::Observations(second));
  detail::measure(both.second, output, detail::Observations(second), detail::Observations(first));
  const auto order =
      detail::Bits(both.first.rms_error).rank() - detail::Bits(both.second.rms_error).rank();
  if (order != 0) both.nearer = order < 0 ? Nearer::first : Nearer::second;
  return both;
}

ERRBOUND_LEAN inline std::string to_string(const Comparison& both) {
  const detail::DefaultEnvironment environment;
  std::string result;
  const detail::Prose text(result);
  const auto row = [&text](const char* label, const Contender& own) {
    text << label << name(own.report.verdict) << "; RMS error " << detail::Figure{own.rms_error, 3}
         << ", largest " << detail::Figure{own.max_error, 3} << "; nearer in " << own.nearer_in
         << " of " << detail::Counted{own.report.count, "element"} << "\n";
  };
  text << (both.nearer == Nearer::neither ? "" : "the ") << name(both.nearer)
       << " result is nearer the truth\n";
  row("  first       ", both.first);
  row("  second      ", both.second);
  return result;
}

inline std::ostream& operator<<(std::ostream& stream, const Comparison& both) {
  return stream << to_string(both);
}

}  // namespace errbound
