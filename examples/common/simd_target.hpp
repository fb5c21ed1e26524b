#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include <hwy/targets.h>

#include "common/lower_case.hpp"

namespace examples {

/// Makes Highway dispatch to this target instead of the CPU's best.
inline void choose_simd_target(std::string_view choice) {
  std::string names;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const std::string name = hwy::TargetName(target);
    if (lower_case(name) == lower_case(choice)) return hwy::DisableTargets(~target);
    names += (names.empty() ? "" : ", ") + name;
  }
  throw std::runtime_error("no SIMD target is named '" + std::string(choice) + "'; choose from " +
                           names);
}

}  // namespace examples
