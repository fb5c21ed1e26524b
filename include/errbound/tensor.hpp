#pragma once

// errbound.hpp, with tensors and their operations. docs/reference/tensors.md is the manual.

#include <errbound/analysis/solve.hpp>
#include <errbound/errbound.hpp>
#include <errbound/tensor/block_scaled.hpp>
#include <errbound/tensor/families.hpp>
#include <errbound/tensor/fft.hpp>
#include <errbound/tensor/partials.hpp>
#include <errbound/tensor/sparse.hpp>
#include <errbound/tensor/windows.hpp>
