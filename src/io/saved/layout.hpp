#pragma once

// The names in a saved table. Files that are already written use them, so none may change.

#include <optional>
#include <string>

#include <errbound/io/saved_tolerance.hpp>

namespace errbound::detail {

/// Of the metadata.
namespace table_key {
inline constexpr const char* version = "errbound_table";
inline constexpr const char* written_by = "written_by";
inline constexpr const char* kernel = "kernel";
inline constexpr const char* arithmetic = "arithmetic";
inline constexpr const char* inputs = "inputs";
inline constexpr const char* input_notes = "input_notes";
inline constexpr const char* outputs = "outputs";
inline constexpr const char* undecided_branch = "undecided_branch";
inline constexpr const char* caveats = "caveats";
inline constexpr const char* advice = "advice";
inline constexpr const char* unordered_terms = "unordered_terms";
}  // namespace table_key

/// Those with a dot follow the name of an output.
namespace table_tensor {
inline constexpr const char* reference = ".reference";
inline constexpr const char* lo = ".lo";
inline constexpr const char* hi = ".hi";
inline constexpr const char* may_be_nan = ".may_be_nan";
inline constexpr const char* spread = ".typical_spread";
inline constexpr const char* slack = ".typical_slack";
inline constexpr const char* element_limit = ".typical_element_limit";
inline constexpr const char* whole_limit = ".typical_whole_limit";
inline constexpr const char* leeway = ".leeway";
inline constexpr const char* as_tree = "tolerances_as_tree";
}  // namespace table_tensor

/// Says which inputs a table holds for.
ERRBOUND_API std::string scope_of(const Provenance& provenance);

/// Why no table can hold this tolerance, if none can.
std::optional<std::string> flaw_of(const Tolerance& tolerance);

}  // namespace errbound::detail
