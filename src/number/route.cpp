#include "number/route.hpp"

#include <algorithm>
#include <span>

#include <errbound/error.hpp>

#include "number/names.hpp"
#include "number/running.hpp"
#include "rules/point.hpp"

namespace errbound::detail {
namespace {

std::uint8_t mirrored(std::uint8_t orders) {
  const bool is_lopsided = ((orders & Question::less) != 0) != ((orders & Question::greater) != 0);
  return is_lopsided ? orders ^ (Question::less | Question::greater) : orders;
}

Question mirrored(const Question& question) {
  return {question.second, question.first, mirrored(question.if_true), mirrored(question.possible)};
}

bool is_constant(const Identity& x) { return x.kind == Identity::Kind::constant; }

bool are_same(const Identity& a, const Identity& b) {
  return a.kind == b.kind && a.name == b.name && (is_constant(a) || a.name != 0);
}

/// A device may well compute one formula in two ways, but a kernel counts on it not to.
bool are_alike(const Identity& a, const Identity& b) {
  return are_same(a, b) || (a.lineage == b.lineage && !(is_constant(a) && is_constant(b)));
}

/// An answer to the first bears on the second, as a guard does on the cast that follows it.
bool bears_on(const Question& known, const Question& other) {
  if (are_same(known.first, other.first) && are_same(known.second, other.second)) return false;
  if (is_constant(known.second) && is_constant(other.second)) {
    return stem_of(known.first.lineage) == stem_of(other.first.lineage);
  }
  return are_alike(known.first, other.first) && are_alike(known.second, other.second);
}

Route& undecided_route() {
  if (running_analysis() == nullptr) {
    throw Error(
        "allowed executions could take different branches here; min, max, abs, clamp and "
        "select choose without branching");
  }
  running().undecided_branch = true;
  return running().route;
}

}  // namespace

void Route::begin(const Plan& plan) {
  const std::lock_guard lock(mutex_);
  plan_ = plan;
  journey_ = {};
}

void Route::note_dead_end() {
  const std::lock_guard lock(mutex_);
  journey_.has_dead_end = true;
}

bool Route::take(Question question, bool reference, bool in_other_thread) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t count = ++journey_.branches;
  const bool is_patient = count <= plan_.patience;
  journey_.in_threads = journey_.in_threads || in_other_thread;
  if (question.first.kind == Identity::Kind::unknown) question.first.lineage = new_lineage(~count);
  if (plan_.patience != 0 && count > 4 * plan_.patience) {
    // Off its own path, the reference may be NaN, or stuck.
    journey_.has_dead_end = true;
    return mixed(0, count) % 2 == 0;
  }
  if (plan_.ordering != 0) return is_patient ? by_ordering(question, reference) : reference;
  if (const std::optional<bool> known = proven(question)) {
    if (is_patient) return *known;
    journey_.has_guess = journey_.has_guess || *known != reference;
    return reference;
  }
  if (const std::optional<bool> guess = guessed(question, reference)) {
    journey_.has_guess = true;
    return is_patient ? *guess : reference;
  }
  const std::uint64_t fork = journey_.forks++;
  if (fork >= most_forks) return reference;
  const bool is_turned = (plan_.turns >> fork & 1) != 0;
  question.possible &= reference != is_turned ? question.if_true : ~question.if_true;
  answered_[fork] = {question, is_turned};
  return reference != is_turned;
}

bool Route::deems_less(const Identity& a, const Identity& b, bool reference) const {
  return plan_.ordering == 0 ? reference : by_ordering({a, b, Question::less}, reference);
}

std::span<const Route::Answered> Route::answered() const {
  return std::span(answered_).first(std::min<std::uint64_t>(journey_.forks, most_forks));
}

/// Claim: in one execution, two values have one order.
std::optional<bool> Route::proven(const Question& question) const {
  unsigned possible = question.possible;
  for (const Answered& own : answered()) {
    for (const Question& known : {own.question, mirrored(own.question)}) {
      if (are_same(known.first, question.first) && are_same(known.second, question.second)) {
        possible &= known.possible;
      }
    }
  }
  const bool may_be_true = (possible & question.if_true) != 0;
  if (may_be_true == ((possible & ~unsigned{question.if_true}) != 0)) return std::nullopt;
  return may_be_true;
}

/// Nothing if the question is free of all earlier ones. Otherwise both of its sides may not be
/// safe.
std::optional<bool> Route::guessed(const Question& question, bool reference) const {
  if (are_alike(question.first, question.second)) return (question.if_true & Question::equal) != 0;
  const Question asked = is_constant(question.first) ? mirrored(question) : question;
  std::optional<bool> guess;
  for (const Answered& own : answered()) {
    for (const Question& known : {own.question, mirrored(own.question)}) {
      if (!bears_on(known, asked)) continue;
      const bool is_lopsided = mirrored(known.possible) != known.possible;
      const unsigned orders =
          known.possible & (is_lopsided ? Question::less | Question::greater : Question::equal);
      if (own.is_turned && orders != 0) return (asked.if_true & orders) != 0;
      guess = reference;
    }
  }
  return guess;
}

/// Each inexact value errs by a rank of its own, so that a sort meets no contradiction.
bool Route::by_ordering(const Question& question, bool reference) const {
  if (are_alike(question.first, question.second)) return (question.if_true & Question::equal) != 0;
  const bool is_seed = plan_.ordering > Plan::downward;
  const auto rank = [&](const Identity& x) -> std::int64_t {
    if (is_constant(x)) return 0;
    const std::uint64_t hash = mixed(stem_of(x.lineage), is_seed ? plan_.ordering : 0);
    if (is_seed) return static_cast<std::int64_t>(hash);
    return static_cast<std::int64_t>(hash >> 1) * (plan_.ordering == Plan::upward ? 1 : -1);
  };
  const std::int64_t a = rank(question.first);
  const std::int64_t b = rank(question.second);
  const bool asks_if_equal = mirrored(question.if_true) == question.if_true;
  if (asks_if_equal && !is_seed) return !reference;
  if (a == b && !asks_if_equal) return reference;
  const bool are_equal = asks_if_equal && std::max(a, b) > 0;
  const unsigned order = are_equal ? Question::equal : a < b ? Question::less : Question::greater;
  return (question.if_true & order) != 0;
}

bool take_branch(Question question, bool reference, Owner owner) {
  const Visit visit;
  meet(owner);
  if (running().recording != nullptr) return take_recorded_branch(question);
  return undecided_route().take(question, reference, (this_place.owner & by_guest) != 0);
}

void note_undecided_branch() {
  const Visit visit;
  undecided_route().note_dead_end();
}

std::optional<double> take_whole(Identity x, Unary operation, double lower, double upper,
                                 double reference) {
  if (upper - lower != 1 || !(std::max(-lower, upper) <= 0x1p24)) return std::nullopt;
  const bool floors_an_index =
      upper == 0 && reference == 0 && (operation == Unary::floor || operation == Unary::trunc);
  if (floors_an_index) return std::nullopt;
  // It is asked as a guard would ask it, so that the two agree.
  const bool at_upper = operation == Unary::floor || (operation == Unary::trunc && upper > 0);
  const bool at_half = operation == Unary::round || operation == Unary::rint;
  const double place = at_half ? lower + 0.5 : at_upper ? upper : lower;
  const bool takes_tie = at_half ? integral(operation, place) == upper : at_upper;
  const Question question{
      x,
      {.name = hash_of(place + 0.0), .kind = Identity::Kind::constant},
      static_cast<std::uint8_t>(Question::greater | (takes_tie ? Question::equal : 0)),
      Question::any ^ Question::unordered};
  return take_branch(question, reference >= upper, 0) ? upper : lower;
}

}  // namespace errbound::detail
