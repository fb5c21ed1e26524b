#include <bit>
#include <map>

#include <errbound/kernels/attention.hpp>
#include <errbound/number/ball_arithmetic.hpp>
#include <errbound/number/session.hpp>

#include "number/ball_bridge.hpp"
#include "number/host.hpp"
#include "number/meter.hpp"
#include "number/setting.hpp"
#include "rules/directed.hpp"

namespace errbound::detail {

BallSetting ball_setting;

namespace {

std::atomic<bool> balls_gave_out{false};

/// The next number with seven bits set, for each new arithmetic; 0 once there is none.
/// Only the thread that has the turn calls it.
std::uint16_t stamp_of(std::uint32_t origin) {
  static auto& stamps = *new std::map<std::uint32_t, std::uint16_t>;  // Immortal, as settings are.
  static std::uint16_t last = 0;
  const auto [place, is_new] = stamps.try_emplace(origin, 0);
  while (is_new && place->second == 0 && last < BallTag::delicate - 1) {
    if (std::popcount(++last) == 7) place->second = last;
  }
  return place->second;
}

/// Claim: of a result in the inline rules' range, 2^-14 of u covers flushing and underflow, the
/// second order of up to 62 additions, and the host's own error in a product.
BallSetting::Units padded_units(const Model& model) {
  return in_default_modes([&] {
    return BallSetting::Units{product_up(model.operation.unit, 1 + 0x1p-14),
                              product_up(model.addition.unit, 1 + 0x1p-14)};
  });
}

std::atomic<bool> has_met_narrow{false};

/// Whether a dot of such factors may be more than an ordinary sum.
bool has_units(const Setting& setting, Format factors) {
  const Context context({Format::f32, false, Rounding::nearest}, setting);
  const DotUnits units = context.units(factors, factors);
  return units.rounds_to_odd || !context.cores(units).empty();
}

}  // namespace

BallSession::BallSession(const Arithmetic& arithmetic, Formats declared)
    : session_(arithmetic, declared) {
  const Setting& setting = setting_of(arithmetic, declared);
  ball_setting.single = padded_units(setting[Format::f32]);
  ball_setting.wide = padded_units(setting[Format::f64]);
  const int stamp = stamp_of(setting.origin);
  const bool as_written = arithmetic.order.kind() == Order::Kind::source;
  ball_setting.stamp = BallTag::of(0, stamp, 0);
  ball_setting.foreign = BallTag::of(0, 0xffff - stamp, 0);
  ball_setting.not_gathered = ball_setting.foreign | (as_written ? 0xffff'ffff : ball::huge_counts);
  ball_setting.rounds_each_addition = as_written;
  ball_setting.declared_is_wide = declared.compute == Format::f64;
  ball_setting.longest_inline_sum = 2;
  ++ball_setting.run;
  // A ball has no room for a dot's units, nor for the narrower format that a value is held in.
  has_met_narrow = false;
  balls_gave_out = ball_setting.stamp == 0 || has_units(setting, Format::f32) ||
                   arithmetic.operand || declared.storage != declared.compute ||
                   !holds(declared.compute, Format::f32) || trapped_exceptions() != 0;
}

BallSession::~BallSession() {
  ball_setting.longest_inline_sum = 0;
  discard_metered_pass();
}

bool BallSession::serves() { return !balls_gave_out; }

void note_format_of_ball(Format format) {
  if (holds(format, Format::f32)) return;
  if (!has_met_narrow.load(std::memory_order_relaxed)) has_met_narrow = true;
  if (has_units(Context({Format::f32, false, Rounding::nearest}).setting, format))
    note_balls_gave_out();
}

void require_wide_balls() {
  if (has_met_narrow) note_balls_gave_out();
}

void note_balls_gave_out() {
  if (!balls_gave_out.load(std::memory_order_relaxed)) balls_gave_out = true;
}

}  // namespace errbound::detail
