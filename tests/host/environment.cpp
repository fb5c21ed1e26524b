#include "environment.hpp"

#include <cfenv>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace host {

Environment current_environment() {
  Environment now{std::fegetround(), fegetexcept(), std::fetestexcept(FE_ALL_EXCEPT)};
#ifdef __SSE2__
  now.vector_unit = _mm_getcsr();
#endif
  return now;
}

bool set_environment(std::string_view words) {
  const auto has = [&](std::string_view word) {
    return words.find(word) != std::string_view::npos;
  };
  std::fesetenv(FE_DFL_ENV);
  if (has("zero")) std::fesetround(FE_TOWARDZERO);
  if (has("up")) std::fesetround(FE_UPWARD);
  if (has("down")) std::fesetround(FE_DOWNWARD);
  if (has("flush")) {
#ifdef __SSE2__
    constexpr unsigned flush_results_and_operands = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_results_and_operands);
#else
    return false;
#endif
  }
  const int traps = has("inexact") ? FE_ALL_EXCEPT : FE_ALL_EXCEPT & ~FE_INEXACT;
  return !has("traps") || feenableexcept(traps) != -1;
}

}  // namespace host
