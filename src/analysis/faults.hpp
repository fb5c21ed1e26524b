#pragma once

// The faults that causes and audits plant in a kernel, and their names.

#include <string>
#include <vector>

#include <errbound/analysis/subject.hpp>

namespace errbound::detail {

/// Such as "tf32 operands", or "99 steps, one too few". Kind::none stands for the reference, stored
/// in `format`.
ERRBOUND_API std::string describe(const Fault& fault, const Encounters& met);

/// Whether the longest sum is a `sum` or a `dot`, but for one more addend.
bool has_named_sums(const Encounters& met);

/// The loops, if the longest sum is one; else every addition.
Scope all_sums(const Encounters& met);

/// The longest sums, and those that are written as they are.
Scope longest_sums(const Encounters& met);

/// The narrower scopes, each of which may be one loop of the kernel's text.
std::vector<Scope> single_loops(const Encounters& met);

/// Of the longest sum in a scope.
std::uint64_t terms_in(const Scope& scope, const Encounters& met);

/// The formats below the operations' that a kernel may use by mistake, the widest first.
std::vector<Format> narrower_formats(const Subject& subject);

/// What a device stores of a value.
double stored_in(Format format, double value);

}  // namespace errbound::detail
