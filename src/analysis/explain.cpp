#include "analysis/explain.hpp"

#include <set>

#include <fmt/core.h>

namespace errbound::detail {

std::string describe(const Arithmetic& arithmetic, Formats declared,
                     const std::vector<Output>& outputs) {
  std::string text(name(declared.compute));
  if (declared.storage != declared.compute) {
    text += fmt::format(" on {} inputs", name(declared.storage));
  }
  std::set<Format> stored;
  for (const Output& output : outputs) stored.insert(output.format);
  if (stored.size() == 1 && !stored.contains(declared.compute)) {
    text += fmt::format(", {} output", name(*stored.begin()));
  }
  if (arithmetic.operand) text += fmt::format(", {} operands", name(*arithmetic.operand));
  return fmt::format("{}, profile {}, rounding {}, order {}", text, arithmetic.profile.name,
                     name(arithmetic.profile.rounding), to_string(arithmetic.order));
}

std::vector<std::string> notes_for(Flags flags, const Profile& profile) {
  std::vector<std::string> notes;
  const auto note = [&](Flags cause, const std::string& text) {
    if ((flags & cause) != 0) notes.push_back(text);
  };
  note(flag::unwritten,
       "the template leaves elements unwritten, or reads them before it writes "
       "them, so they have no bound");
  note(flag::input_not_finite, "an input or a constant is NaN or infinite");
  note(flag::overflow, "an allowed execution may overflow");
  note(flag::division_by_zero, "an allowed execution may divide by zero, or take the log of it");
  note(flag::domain, "an allowed execution may call a function outside its domain");
  note(flag::sum_too_long, "a sum has too many terms for any bound in this format");
  note(flag::finite_assumed,
       fmt::format("profile {} assumes finite values; after one that is not, there is no bound",
                   profile.name));
  note(flag::directed_function,
       fmt::format("the math functions of profile {} have error limits only when rounding to "
                   "nearest, so there is no bound",
                   profile.name));
  // The flags of two operations may also spell a third.
  std::string names;
  for (const Operation operation : operations) {
    if ((~flags & flag::no_limit(operation)) == 0)
      names += (names.empty() ? "" : " or ") + std::string(name(operation));
  }
  if (!names.empty()) {
    notes.push_back(
        fmt::format("profile {} promises no limit for {} on these arguments, so there is no bound",
                    profile.name, names));
  }
  return notes;
}

std::vector<std::string> caveats_for(const Profile& profile) {
  if (!profile.rewrites_formulas) return {};
  return {
      fmt::format("under profile {} a compiler may also regroup products, distribute them and "
                  "apply identities; those are other formulas, which this bound does not cover",
                  profile.name)};
}

std::vector<std::string> advice_for(const Findings& findings) {
  if (~findings.longest_unordered_sum == 0) {
    return {"a recurrence counts as one endless sum; mark where it is stored with stored(x)"};
  }
  if (findings.longest_unordered_sum < long_sum || findings.order_used) return {};
  return {"an order does not reach a plain loop, so first add with errbound::sum or errbound::dot"};
}

}  // namespace errbound::detail
