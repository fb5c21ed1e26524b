#include <errbound/arithmetic/order.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include <fmt/core.h>

#include <errbound/error.hpp>

#include "arithmetic/saturating_sum.hpp"

namespace errbound {
namespace {

using detail::saturating_sum;

std::uint64_t ceil_log2(std::uint64_t n) { return n <= 1 ? 0 : std::bit_width(n - 1); }

std::uint64_t ceil_quotient(std::uint64_t a, std::uint64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<Order> order_from(std::string_view text) {
  if (text == "any") return Order::any();
  if (text == "source") return Order::source();
  if (text == "compensated") return Order::compensated();
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  const std::string_view kind = text.substr(0, equals);
  const std::string_view size = text.substr(equals + 1);
  if (const auto count = whole_number(size)) {
    if (kind == "depth") return Order::depth(*count);
    if (kind == "lanes") return Order::lanes(*count);
  }
  const std::size_t times = size.find('x');
  if (kind != "grid" || times == std::string_view::npos) return std::nullopt;
  const auto groups = whole_number(size.substr(0, times));
  const auto width = whole_number(size.substr(times + 1));
  if (!groups || !width) return std::nullopt;
  return Order::grid(*groups, *width);
}

void require_accumulators(Order order) {
  const bool no_lanes = order.kind() == Order::Kind::lanes && order.count() == 0;
  const bool no_threads =
      order.kind() == Order::Kind::grid && (order.count() == 0 || order.width() == 0);
  if (no_lanes || no_threads) {
    throw Error("order " + to_string(order) + ": each count must be at least 1");
  }
}

}  // namespace

Order parse_order(std::string_view text) {
  const std::optional<Order> order = order_from(text);
  if (!order) {
    throw Error("unknown order '" + std::string(text) +
                "': choose from any, source, depth=H, lanes=L, grid=GxW, compensated");
  }
  require_accumulators(*order);
  return *order;
}

std::string to_string(Order order) {
  using enum Order::Kind;
  if (order.kind() == depth) return fmt::format("depth={}", order.count());
  if (order.kind() == lanes) return fmt::format("lanes={}", order.count());
  if (order.kind() == grid) return fmt::format("grid={}x{}", order.count(), order.width());
  if (order.kind() == compensated) return "compensated";
  return order.kind() == source ? "source" : "any";
}

std::uint64_t depth_of(Order order, std::uint64_t terms, bool with_start) {
  require_accumulators(order);
  // A start value joins at one place, so it adds at most one addition to any term's path.
  const std::uint64_t start = with_start ? 1 : 0;
  const std::uint64_t all = saturating_sum(terms, start);
  const std::uint64_t serial = std::max<std::uint64_t>(all, 1) - 1;
  const std::uint64_t count = order.count();
  std::uint64_t depth = serial;
  if (order.kind() == Order::Kind::depth) {
    if (count < ceil_log2(all)) {
      throw Error("order " + to_string(order) + ": a sum of " + std::to_string(all) +
                  " terms has a depth of at least " + std::to_string(ceil_log2(all)));
    }
    depth = count;
  } else if (order.kind() == Order::Kind::lanes) {
    depth = saturating_sum(terms / count + terms % count, count - 1 + start);
  } else if (order.kind() == Order::Kind::grid) {
    const std::uint64_t per_thread = ceil_quotient(ceil_quotient(terms, count), order.width());
    depth = saturating_sum(saturating_sum(per_thread, ceil_log2(order.width())), count - 1 + start);
  }
  return std::min(depth, serial);
}

}  // namespace errbound
