#include "cli/request.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>
#include <utility>

#include <errbound/io/profile_file.hpp>

#include "arithmetic/by_name.hpp"
#include "cli/kernels/catalog.hpp"
#include "io/scan.hpp"

namespace errbound::cli {
namespace {

EngineChoice parse_engine(std::string_view text) {
  using Named = std::pair<std::string_view, EngineChoice>;
  static constexpr std::array engines{Named{"fast", EngineChoice::fast},
                                      Named{"precise", EngineChoice::precise}};
  return detail::by_name(engines, std::mem_fn(&Named::first), text, "engine").second;
}

Profile find_profile(const std::string& text) {
  const auto is_named = [&text](const Profile& known) { return known.name == text; };
  if (std::any_of(profiles().begin(), profiles().end(), is_named)) return profile(text);
  std::error_code ignored;
  const bool is_file =
      text.find_first_of("./") != std::string::npos || std::filesystem::exists(text, ignored);
  return is_file ? read_profile(text) : profile(text);
}

/// Text has no format of its own, so it takes the result's, unless an option speaks against that.
bool takes_format_of(Format result, const Options& options, const Inputs& inputs) {
  if (options.format || options.output || inputs.format() || result == Format::f32) return false;
  if (options.compute && !holds(parse_format(*options.compute), result)) return false;
  return holds(result, Format::f32) || inputs.are_text();
}

std::optional<BlockFormat> blocks_in(const Options& options) {
  const auto* const found = std::ranges::find(block_format_names, options.operand.value_or(""));
  if (found == block_format_names.end()) return std::nullopt;
  return static_cast<BlockFormat>(found - block_format_names.begin());
}

Partials parse_partials(std::string_view text) {
  const std::size_t colon = text.find(':');
  Partials partials{parse_format(text.substr(0, colon))};
  if (colon == std::string_view::npos) return partials;
  partials.stores = detail::number_in<std::uint64_t>(text.substr(colon + 1));
  if (partials.stores.value_or(0) == 0) {
    throw Error("--partials '" + std::string(text) + "': give a format, or one and how often a " +
                "term's partial sum is stored, such as bf16:2");
  }
  return partials;
}

}  // namespace

Request make_request(const Options& options, Format storage, Goal goal,
                     std::optional<Format> result_format) {
  if (blocks_in(options)) {
    throw Error("--operand " + *options.operand + " is for gemm, on inputs that are given");
  }
  const auto takes_partials = [&](const BuiltIn& kernel) {
    return kernel.name == options.kernel && kernel.takes_partials;
  };
  if (options.partials && std::ranges::none_of(catalog(), takes_partials))
    throw Error("--partials is for gemm, conv, sum and scan");
  Request request{{.arithmetic = {find_profile(options.profile.value_or("portable")),
                                  parse_order(options.order.value_or("any"))},
                   .engine = parse_engine(options.engine),
                   .goal = goal}};
  if (options.partials) request.partials = parse_partials(*options.partials);
  request.exact_inputs = options.exact_inputs;
  request.no_time_limit = options.no_time_limit;
  request.all_replays = options.all_replays;
  if (options.rounding) request.arithmetic.profile.rounding = parse_rounding(*options.rounding);
  if (options.format) storage = parse_format(*options.format);
  request.formats.storage = storage;
  request.formats.compute = holds(storage, Format::f32) ? storage : Format::f32;
  if (options.compute) request.formats.compute = parse_format(*options.compute);
  if (options.operand) request.arithmetic.operand = parse_format(*options.operand);
  request.arithmetic.output = options.format ? storage : result_format.value_or(storage);
  if (options.output) request.arithmetic.output = parse_format(*options.output);
  return request;
}

Request make_request(const Options& options, Inputs& inputs, Goal goal,
                     std::optional<Format> result_format) {
  Format storage = options.format ? Format::f32 : inputs.format().value_or(Format::f32);
  const bool is_guessed = result_format && takes_format_of(*result_format, options, inputs);
  // A kernel may well give a narrow result from f32 inputs. The likelier reading comes first.
  std::optional<Format> other =
      is_guessed && !holds(*result_format, storage) ? result_format : std::nullopt;
  if (is_guessed && !other) storage = *result_format;
  if (other && inputs.could_be(*other)) std::swap(storage, *other);
  Options usual = options;
  const std::optional<BlockFormat> blocks = blocks_in(options);
  if (blocks && find_kernel(options.kernel).takes_blocks) usual.operand.reset();
  Request request = make_request(usual, storage, goal, result_format);
  request.blocks = blocks;
  request.storage_is_guessed = is_guessed;
  request.other_storage = other;
  inputs.settle_bits(request.formats.storage, *request.arithmetic.output);
  return request;
}

Need parse_need(std::string_view option, const std::optional<std::string>& given) {
  if (!given) return {};
  const std::string_view text = *given;
  const bool percent = text.ends_with('%');
  const auto amount = detail::number_in<double>(text.substr(0, text.size() - (percent ? 1 : 0)));
  if (!amount || !(*amount > 0)) {
    throw Error(std::string(option) + " '" + *given +
                "': give a positive size, such as 1e-6, or a percentage");
  }
  return percent ? Need::percent(*amount) : Need::absolute(*amount);
}

Format scalar_format(const Request& request) {
  const Format storage = request.formats.storage;
  return holds(storage, Format::f32) ? storage : request.formats.compute;
}

Format side_format(const Request& request, const Array& array) {
  const Format storage = request.formats.storage;
  const Format output = *request.arithmetic.output;
  const Format own = array.format().value_or(holds(storage, output) ? storage : output);
  return holds(request.formats.compute, own) ? own : request.formats.compute;
}

}  // namespace errbound::cli
