#pragma once

// Figures as a table shows them: rounded up to three digits, so that they still hold.

#include <string>

namespace errbound::cli {

/// "1.24e-05", "0" or "inf", for a size that is not negative.
std::string text_rounded_up(double size);

/// The double nearest to that text. It is not below `size`.
double rounded_up(double size);

}  // namespace errbound::cli
