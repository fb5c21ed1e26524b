#include <errbound/io/profile_file.hpp>

#include <ranges>

#include <errbound/verify/environment.hpp>

#include "io/json_node.hpp"
#include "io/readers.hpp"
#include "io/text.hpp"
#include "rules/model.hpp"

namespace errbound {
namespace {

using detail::JsonNode;

template <std::ranges::range Items>
std::vector<std::string_view> names_of(const Items& items) {
  std::vector<std::string_view> names;
  for (const auto& item : items) {
    if constexpr (requires { item.name; }) {
      names.emplace_back(item.name);
    } else {
      names.push_back(name(item));
    }
  }
  return names;
}

void read_evidence(const JsonNode& node, Accuracy::Evidence& evidence, std::string& source) {
  if (const auto given = node.find("evidence")) {
    evidence =
        static_cast<Accuracy::Evidence>(given->choice({"specified", "modelled", "measured"}));
  }
  node.update("source", source);
}

Limit read_limit(const JsonNode& node) {
  node.require_keys({"ulps", "ulps_per_unit", "absolute", "from", "to"});
  Limit limit;
  node.update("ulps", limit.ulps);
  node.update("ulps_per_unit", limit.ulps_per_unit);
  node.update("absolute", limit.absolute);
  node.update("from", limit.from);
  node.update("to", limit.to);
  if (limit.from > limit.to) node.refuse("from is above to");
  return limit;
}

Accuracy read_accuracy(const JsonNode& node, Operation operation, const std::string& origin) {
  Accuracy accuracy{.limits = {}, .evidence = Accuracy::Evidence::modelled, .source = origin};
  if (node.is_number()) {
    accuracy.limits = {{.ulps = node.get<double>()}};
    return accuracy;
  }
  if (node.is_text()) {
    if (node.choice({"correctly rounded", "no limit"}) == 0) {
      accuracy.kind = Accuracy::Kind::correctly_rounded;
    }
    return accuracy;
  }
  node.require_keys({"limits", "counted_from", "may_be_derived", "evidence", "source"});
  for (const JsonNode& limit : node["limits"].elements())
    accuracy.limits.push_back(read_limit(limit));
  if (const auto start = node.find("counted_from")) {
    accuracy.kind = static_cast<Accuracy::Kind>(start->choice({"exact", "rounded"}));
  }
  node.update("may_be_derived", accuracy.may_be_derived);
  if (accuracy.may_be_derived && std::ranges::count(derivable, operation) == 0) {
    node.refuse(fmt::format("only {} may be derived", fmt::join(names_of(derivable), ", ")));
  }
  read_evidence(node, accuracy.evidence, accuracy.source);
  return accuracy;
}

void update_format(const JsonNode& node, const std::string& origin, FormatProfile& format) {
  node.require_keys({"may_flush", "may_truncate", "conversions_keep_subnormals",
                     "conversions_may_truncate", "cores_may_flush", "dots_may_round_to_odd",
                     "overflow", "operations"});
  node.update("may_flush", format.may_flush);
  node.update("may_truncate", format.may_truncate);
  node.update("conversions_keep_subnormals", format.conversions_keep_subnormals);
  node.update("conversions_may_truncate", format.conversions_may_truncate);
  node.update("cores_may_flush", format.cores_may_flush);
  node.update("dots_may_round_to_odd", format.dots_may_round_to_odd);
  if (const auto overflow = node.find("overflow")) {
    format.overflow = static_cast<Overflow>(overflow->choice({"infinite", "saturate", "either"}));
  }
  const std::optional<JsonNode> all = node.find("operations");
  if (!all) return;
  all->require_keys(names_of(operations));
  for (const Operation operation : operations) {
    if (const auto own = all->find(name(operation))) {
      format[operation] = read_accuracy(*own, operation, origin);
    }
  }
}

TensorCore read_tensor_core(const JsonNode& node, const std::string& origin) {
  node.require_keys({"terms", "blocks", "fraction_bits", "result_bits", "factor_bits", "truncates",
                     "evidence", "source"});
  TensorCore core{.terms = node["terms"].get<int>(),
                  .fraction_bits = node["fraction_bits"].get<int>(),
                  .source = origin};
  node.update("blocks", core.blocks);
  node.update("result_bits", core.result_bits);
  node.update("factor_bits", core.factor_bits);
  node.update("truncates", core.truncates);
  read_evidence(node, core.evidence, core.source);
  return core;
}

}  // namespace

Profile read_profile(const std::filesystem::path& path) {
  const detail::DefaultEnvironment environment;
  const std::string origin = detail::printable(path.string());
  const nlohmann::json json =
      detail::parse_json(origin, detail::decoded(detail::open_input(path)->text()));
  const JsonNode root(json, origin);
  root.require_keys({"base", "name", "summary", "rounding", "limits_hold_in_any_rounding",
                     "assumes_finite", "rewrites_formulas", "formats", "tensor_cores"});
  Profile result = profiles()[root["base"].choice(names_of(profiles()))];
  result.summary = result.name + ", as changed by " + origin;
  result.name = origin;
  root.update("name", result.name);
  root.update("summary", result.summary);
  root.update("assumes_finite", result.assumes_finite);
  root.update("rewrites_formulas", result.rewrites_formulas);
  if (const auto rounding = root.find("rounding")) {
    result.rounding = roundings.at(rounding->choice(names_of(roundings)));
    // `any` describes a device. One direction is a mode, which a library need not expect.
    if (result.rounding == Rounding::any) result.limits_hold_in_any_rounding = true;
  }
  root.update("limits_hold_in_any_rounding", result.limits_hold_in_any_rounding);
  if (const auto all = root.find("formats")) {
    all->require_keys(names_of(formats));
    for (const FormatInfo& format : formats) {
      if (const auto own = all->find(format.name))
        update_format(*own, origin, result[format.format]);
    }
  }
  if (const auto cores = root.find("tensor_cores")) {
    result.tensor_cores.clear();
    for (const JsonNode& core : cores->elements()) {
      result.tensor_cores.push_back(read_tensor_core(core, origin));
      try {
        detail::require_valid(result, result.tensor_cores.back());
      } catch (const Error& error) {
        core.refuse(error.what());
      }
    }
  }
  return result;
}

}  // namespace errbound
