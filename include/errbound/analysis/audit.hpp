#pragma once

// Judges a tolerance that someone already uses.

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/analysis/subject.hpp>
#include <errbound/verify/report.hpp>

namespace errbound {

/// Accepts x if |x - reference| <= atol + rtol |reference|, as numpy and torch do.
struct Allclose {
  double rtol = 0;
  double atol = 0;
};

/// Whether a tolerance can reject a right result.
enum class FalseAlarms : std::uint8_t {
  impossible,  ///< Proven: it holds every proven bound.
  unlikely,    ///< Statistical: it holds every typical band.
  possible,    ///< It is narrower than some element's bound and band.
  shown,       ///< It rejects a right run that the audit carried out.
};

constexpr std::string_view name(FalseAlarms alarms) {
  constexpr std::array<std::string_view, 4> names{"impossible", "unlikely", "possible", "shown"};
  return names[static_cast<std::size_t>(alarms)];
}

struct PlantedBug {
  std::string name;
  double max_error = 0;
  bool let_through = false;         ///< By the tolerance under audit.
  Verdict verdict = Verdict::pass;  ///< errbound's own.
};

struct Audit {
  std::string arithmetic;
  Allclose tolerance;
  FalseAlarms false_alarms = FalseAlarms::possible;
  std::size_t count = 0;
  std::size_t below_proven = 0;   ///< Elements whose proven bound it does not hold.
  std::size_t below_typical = 0;  ///< Those among them whose typical band it does not hold either.
  std::size_t rejected = 0;       ///< Elements of the right run that it rejects.
  /// Those that change the result on these inputs.
  std::vector<PlantedBug> bugs;
  std::vector<std::string> notes{};
};

ERRBOUND_API std::string to_string(const Audit& audit);
ERRBOUND_API std::ostream& operator<<(std::ostream& stream, const Audit& audit);

namespace detail {
ERRBOUND_API Audit audit(const Subject& subject, Allclose tolerance);
}

/// Tells whether the tolerance can raise false alarms on these inputs, and which planted bugs it
/// lets through. It takes the kernel and the arguments of `analyze`.
template <StorageType F, BoundEngine E = Fast, class Kernel, class... Args>
Audit audit(const Arithmetic& arithmetic, Allclose tolerance, Kernel&& kernel,
            const Args&... args) {
  return detail::audit(detail::subject_of<F, E>(arithmetic, kernel, args...), tolerance);
}

}  // namespace errbound
