#pragma once

// The names in a saved table. Files that are already written use them, so none may change.

#include <optional>
#include <string>
#include <variant>

#include <errbound/io/saved_tolerance.hpp>

#include "io/safetensors.hpp"

namespace errbound::detail {

/// Of the metadata.
namespace table_key {
inline constexpr const char* version = "errbound_table";
inline constexpr const char* inputs = "inputs";
inline constexpr const char* outputs = "outputs";
inline constexpr const char* checksum = "checksum";
}  // namespace table_key

/// Visits the other keys, each with its field. Text is kept as it is, and the rest as JSON.
void for_each_key(auto& tolerance, auto& provenance, auto& written_by, const auto& visit) {
  visit("written_by", written_by);
  visit("kernel", provenance.kernel);
  visit("input_notes", provenance.notes);
  visit("arithmetic", tolerance.arithmetic);
  visit("undecided_branch", tolerance.undecided_branch);
  visit("caveats", tolerance.caveats);
  visit("advice", tolerance.advice);
  visit("unordered_terms", tolerance.unordered_sum.terms);
}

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

inline constexpr std::string_view checksum_scheme = "crc32:";

/// Covers every tensor and all other metadata, but not their order in the file, so that a table
/// stays valid when another program stores it again.
std::string table_checksum(const Safetensors& table);

/// What `digest_input` gives for the same values in doubles.
ERRBOUND_API std::uint32_t input_checksum(
    std::variant<std::span<const float>, std::span<const double>> values);

/// Says which inputs a table holds for.
ERRBOUND_API std::string scope_of(const Provenance& provenance);

/// Why no table can hold this tolerance, if none can.
std::optional<std::string> flaw_of(const Tolerance& tolerance);

}  // namespace errbound::detail
