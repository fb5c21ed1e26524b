#pragma once

// errbound.hpp, with tensors and their operations. docs/tensors.md is the manual.

#include <errbound/errbound.hpp>
#include <errbound/tensor/families.hpp>
#include <errbound/tensor/windows.hpp>
