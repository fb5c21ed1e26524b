#pragma once

#include "cli/sweep/sweep.hpp"
#include "io/html/size_plot.hpp"

namespace errbound::cli {

/// A chart for each output, with a line for each arithmetic.
detail::html::SizePlot plot_of(const Sweep& sweep);

}  // namespace errbound::cli
