#pragma once

// All that is needed to write a kernel, bound it and check a result. It includes neither Boost nor
// MPFR.

#include <iostream>  // So that a report can be printed.

#include <errbound/analysis/analyze.hpp>
#include <errbound/analysis/audit.hpp>
#include <errbound/analysis/certify.hpp>
#include <errbound/analysis/iterate.hpp>
#include <errbound/analysis/probe.hpp>
#include <errbound/analysis/runs.hpp>
#include <errbound/analysis/stretches.hpp>
#include <errbound/analysis/verify.hpp>
#include <errbound/number/alternatives.hpp>
#include <errbound/number/constants.hpp>
#include <errbound/number/dot.hpp>
#include <errbound/number/limits.hpp>
#include <errbound/number/math.hpp>
#include <errbound/number/number.hpp>
#include <errbound/number/openmp.hpp>
#include <errbound/number/sum.hpp>
#include <errbound/verify/check.hpp>
#include <errbound/verify/nearer.hpp>
