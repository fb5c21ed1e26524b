#pragma once

// Between balls and the sets of Bounded, whose rules serve wherever no inline one does.
// Both directions need the default modes. docs/proofs/balls.md has the proofs in full.

#include <errbound/number/ball.hpp>

#include "number/running.hpp"

namespace errbound::detail {

/// A Visit for an operation on balls, which have a stamp in place of an Owner. It leaves
/// `ball_setting` as it was, since the caller may keep that in registers.
class BallVisit : Visit {
 public:
  /// Arguments that are no balls do not count.
  template <class... Arguments>
  explicit BallVisit(const Arguments&... arguments) {
    ball_setting = this_place.analysis->balls;
    constexpr std::uint64_t literal = BallTag::of(0, BallTag::delicate, 0);
    if (((std::uint64_t{0} | ... | tag_of(arguments)) & ball_setting->foreign & ~literal) == 0)
      return;
    (meet_stamp(tag_of(arguments)), ...);
    ball_setting = this_place.analysis->balls;
  }
  ~BallVisit() { ball_setting = before_; }
  BallVisit(const BallVisit&) = delete;
  BallVisit& operator=(const BallVisit&) = delete;

 private:
  static std::uint64_t tag_of(const Ball& x) { return x.tag; }
  static std::uint64_t tag_of(const auto&) { return 0; }
  static void meet_stamp(std::uint64_t tag);

  const BallSetting* before_ = ball_setting;
};

State<FastEnclosure> to_enclosure(Target target, const Ball& x);

/// Unless x is finite and within the host's safe range, the ball keeps only its reference.
Ball to_ball(Target target, const State<FastEnclosure>& x);

/// The run's bounds are still valid, but Bounded would give better ones, or say why there are none.
void note_balls_gave_out();

/// A value has been rounded to this format, which its ball forgets.
void note_format_of_ball(Format format);

}  // namespace errbound::detail
