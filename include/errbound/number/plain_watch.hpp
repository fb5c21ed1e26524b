#pragma once

// Notices a kernel that computes in plain floats, whose roundings no number type can charge.
//
// Claim: the library's operations leave the thread's exception flags as they found them. So if the
// flag "inexact" is raised while a kernel runs, the kernel's own arithmetic has rounded. That
// matters only once a float that was not known at compile time becomes a number.
//
// Balls are inline and raise the flag themselves, so for them it is only a suspicion.

#include <concepts>

#include <errbound/attributes.hpp>
#include <errbound/number/condition.hpp>

namespace errbound::detail {

struct Analysis;
using InThread = void (*)(Analysis&);

/// Lives while a kernel runs, in the thread that calls it. It also tells OpenMP's threads their
/// run.
class ERRBOUND_API PlainWatch {
 public:
  /// Calls a function in this thread, and in those that the kernel may use again.
  using InEachThread = void (*)(InThread, Analysis&);

  explicit PlainWatch(InEachThread in_each_thread);
  ~PlainWatch();
  PlainWatch(const PlainWatch&) = delete;
  PlainWatch& operator=(const PlainWatch&) = delete;

 private:
  InEachThread in_each_thread_;
};

/// OpenMP's threads keep their flags from one region to the next. Any other starts with those of
/// its creator. The kernel's type keeps apart the copies that are compiled with and without OpenMP.
template <class Kernel>
void in_each_thread(InThread function, Analysis& analysis) {
#ifdef _OPENMP
#pragma omp parallel
#endif
  function(analysis);
}

/// It takes the value, so that a compiler cannot put off computing it. Returns the literal's owner.
ERRBOUND_API Owner note_plain_value(double value, bool in_balls);

template <std::floating_point S, class State>
ERRBOUND_HOST_DEVICE constexpr void watch([[maybe_unused]] S value, [[maybe_unused]] State& made) {
#ifndef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated() && !__builtin_constant_p(value)) {
    if constexpr (requires { made.owner; }) {
      made.owner = note_plain_value(static_cast<double>(value), false);
    } else {
      note_plain_value(static_cast<double>(value), true);
    }
  }
#endif
}

}  // namespace errbound::detail
