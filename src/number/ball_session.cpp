#include <bit>
#include <functional>
#include <map>

#include <errbound/number/ball_arithmetic.hpp>
#include <errbound/number/session.hpp>

#include "number/ball_bridge.hpp"
#include "number/host.hpp"
#include "number/meter.hpp"
#include "number/setting.hpp"
#include "rules/directed.hpp"

namespace errbound::detail {

namespace {

/// It changes only while no run in balls is under way.
constinit BallSetting first_ball_setting;

/// Needs the lock.
const Analysis* analysis_stamped(std::uint64_t stamp) {
  return find_analysis([stamp](const Analysis& one) { return one.balls.load()->stamp == stamp; })
      .get();
}

/// A number with seven bits set, which no running analysis has, and no other setting ever; 0 once
/// there is none. Needs the lock.
int free_stamp(const Setting& setting) {
  static auto& stamps = *new std::multimap<const Setting*, int>;  // Immortal, as settings are.
  static unsigned last = 0;
  for (auto [known, end] = stamps.equal_range(&setting); known != end; ++known) {
    if (analysis_stamped(BallTag::of(0, known->second, 0)) == nullptr) return known->second;
  }
  while (last < BallTag::delicate - 1) {
    if (std::popcount(++last) == 7) return stamps.emplace(&setting, last)->second;
  }
  return 0;
}

/// Claim: of a result in the inline rules' range, 2^-14 of u covers flushing and underflow, the
/// second order of up to 62 additions, and the host's own error in a product.
BallSetting::Units padded_units(const Model& model) {
  return in_default_modes([&] {
    return BallSetting::Units{product_up(model.operation.unit, 1 + 0x1p-14),
                              product_up(model.addition.unit, 1 + 0x1p-14)};
  });
}

/// Whether a dot of such factors may be more than an ordinary sum.
bool has_units(const Setting& setting, Format factors) {
  const Context context({Format::f32, false, Rounding::nearest}, setting);
  const DotUnits units = context.units(factors, factors);
  return units.rounds_to_odd || !context.cores(units).empty();
}

}  // namespace

thread_local constinit const BallSetting* ball_setting = &first_ball_setting;
thread_local constinit std::uint64_t last_ball_name = 0;

BallSession::BallSession(const Arithmetic& arithmetic, Formats declared)
    : Session(arithmetic, declared) {
  Analysis& analysis = running();
  const Setting& setting = analysis.setting;
  const std::lock_guard lock(analyses().mutex);
  const int stamp = free_stamp(setting);
  const bool is_first = !find_analysis(std::mem_fn(&Analysis::is_in_balls));
  BallSetting& balls = is_first && stamp != 0 ? first_ball_setting : analysis.own_balls;
  const bool as_written = arithmetic.order.kind() == Order::Kind::source;
  balls.single = padded_units(setting[Format::f32]);
  balls.wide = padded_units(setting[Format::f64]);
  balls.stamp = BallTag::of(0, stamp, 0);
  balls.foreign = BallTag::of(0, 0xffff - stamp, 0);
  balls.not_gathered = balls.foreign | (as_written ? 0xffff'ffff : ball::huge_counts);
  balls.rounds_each_addition = as_written;
  balls.declared_is_wide = declared.compute == Format::f64;
  ball_setting = analysis.balls = &balls;
  // A ball has no room for a dot's units, nor for the narrower format that a value is held in.
  const bool suits = stamp != 0 && !has_units(setting, Format::f32) && !arithmetic.operand &&
                     declared.storage == declared.compute && holds(declared.compute, Format::f32) &&
                     trapped_exceptions() == 0;
  analysis.before_repeat = [&analysis, suits] {
    analysis.balls.load()->longest_inline_sum = 2;
    analysis.has_narrow_balls = analysis.balls_are_coarse = analysis.balls_jumped = false;
    analysis.balls_gave_out = !suits;
  };
  analysis.before_repeat();
}

BallSession::~BallSession() {
  ball_setting = &first_ball_setting;
  discard_metered_pass();
}

bool BallSession::serves() { return !running().balls_gave_out; }

void BallVisit::meet_stamp(std::uint64_t tag) {
  const std::uint64_t stamp = tag & BallTag::of(0, BallTag::delicate - 1, 0);
  if (stamp == 0 || stamp == no_ball_stamp || stamp == running().balls.load()->stamp) return;
  std::unique_lock lock(analyses().mutex);
  const Analysis* other = analysis_stamped(stamp);
  const Owner owner = other != nullptr ? other->id.load() : 0;
  lock.unlock();
  meet(owner);
}

void note_format_of_ball(Format format) {
  if (holds(format, Format::f32)) return;
  Analysis& analysis = running();
  if (!analysis.has_narrow_balls) analysis.has_narrow_balls = true;
  if (has_units(analysis.setting, format)) note_balls_gave_out();
}

void require_wide_balls() {
  if (running().has_narrow_balls) note_balls_gave_out();
}

void note_balls_gave_out() {
  if (!running().balls_gave_out) running().balls_gave_out = true;
}

}  // namespace errbound::detail
