#pragma once

#define MPFR_USE_NO_MACRO
#include <mpfr.h>

namespace errbound::detail {

/// MPFR's default exponent range for one scope. The program may use MPFR too, so it then gets its
/// own range and flags back.
class MpfrScope {
 public:
  MpfrScope() {
    // MPFR keeps constants and spare integers for each thread, and never frees them itself.
    thread_local const struct Caches {
      ~Caches() { mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE); }
    } caches;
    set(MPFR_EMIN_DEFAULT, MPFR_EMAX_DEFAULT);
  }
  ~MpfrScope() {
    set(lowest_, highest_);
    mpfr_flags_restore(flags_, MPFR_FLAGS_ALL);
  }
  MpfrScope(const MpfrScope&) = delete;
  MpfrScope& operator=(const MpfrScope&) = delete;

 private:
  void set(mpfr_exp_t lowest, mpfr_exp_t highest) const {
    if (lowest_ != MPFR_EMIN_DEFAULT) mpfr_set_emin(lowest);
    if (highest_ != MPFR_EMAX_DEFAULT) mpfr_set_emax(highest);
  }

  mpfr_exp_t lowest_ = mpfr_get_emin();
  mpfr_exp_t highest_ = mpfr_get_emax();
  mpfr_flags_t flags_ = mpfr_flags_save();
};

}  // namespace errbound::detail
