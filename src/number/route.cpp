#include "number/route.hpp"

#include <algorithm>
#include <span>

#include <errbound/error.hpp>

#include "number/names.hpp"
#include "number/running.hpp"

namespace errbound::detail {
namespace {

std::uint8_t mirrored(std::uint8_t orders) {
  const bool is_lopsided = ((orders & Question::less) != 0) != ((orders & Question::greater) != 0);
  return is_lopsided ? orders ^ (Question::less | Question::greater) : orders;
}

Route& undecided_route(Owner owner) {
  meet(owner);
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
  const bool is_patient = ++journey_.branches <= plan_.patience;
  journey_.in_threads = journey_.in_threads || in_other_thread;
  for (Identity* own : {&question.first, &question.second}) {
    if (own->kind == Identity::Kind::unknown) own->name = 2 * journey_.branches;
  }
  if (plan_.ordering != 0) return is_patient ? by_ordering(question, reference) : reference;
  if (const std::optional<bool> known = settled(question)) {
    if (is_patient) return *known;
    journey_.has_guess = journey_.has_guess || *known != reference;
    return reference;
  }
  const std::uint64_t fork = journey_.forks++;
  if (fork >= most_forks) return reference;
  const bool answer = reference != ((plan_.turns >> fork & 1) != 0);
  question.possible &= answer ? question.if_true : ~question.if_true;
  answered_[fork] = question;
  return answer;
}

/// Claim: in one execution, two values have one order.
std::optional<bool> Route::settled(const Question& question) {
  const Identity& a = question.first;
  const Identity& b = question.second;
  const auto has = [&](Identity::Kind kind) { return a.kind == kind || b.kind == kind; };
  if (has(Identity::Kind::unknown)) return std::nullopt;
  unsigned possible = question.possible;
  if (a == b && has(Identity::Kind::likely)) possible &= Question::equal | Question::unordered;
  for (const Question& known :
       std::span(answered_).first(std::min<std::uint64_t>(journey_.forks, most_forks))) {
    if (known.first == a && known.second == b) possible &= known.possible;
    if (known.first == b && known.second == a) possible &= mirrored(known.possible);
  }
  const bool may_be_true = (possible & question.if_true) != 0;
  if (may_be_true == ((possible & ~unsigned{question.if_true}) != 0)) return std::nullopt;
  journey_.has_guess = journey_.has_guess || has(Identity::Kind::likely);
  return may_be_true;
}

/// Each inexact value errs by a rank of its own, so that a sort meets no contradiction.
bool Route::by_ordering(const Question& question, bool reference) const {
  const bool is_seed = plan_.ordering > Plan::downward;
  const auto rank = [&](const Identity& x) -> std::int64_t {
    if (x.kind == Identity::Kind::constant) return 0;
    const std::uint64_t hash = mixed(x.name & name_counts, is_seed ? plan_.ordering : 0);
    if (is_seed) return static_cast<std::int64_t>(hash);
    return static_cast<std::int64_t>(hash >> 1) * (plan_.ordering == Plan::upward ? 1 : -1);
  };
  const std::int64_t a = rank(question.first);
  const std::int64_t b = rank(question.second);
  const bool asks_if_equal = mirrored(question.if_true) == question.if_true;
  if (asks_if_equal && !is_seed && a != b) return !reference;
  const bool are_equal = a == b || (asks_if_equal && std::max(a, b) > 0);
  const unsigned order = are_equal ? Question::equal : a < b ? Question::less : Question::greater;
  return (question.if_true & order) != 0;
}

bool take_branch(Question question, bool reference, Owner owner) {
  const Visit visit;
  Route& route = undecided_route(owner);
  return route.take(question, reference, (this_place.owner & by_guest) != 0);
}

void note_undecided_branch() {
  const Visit visit;
  undecided_route(0).note_dead_end();
}

std::optional<double> take_whole(Identity x, Unary operation, double lower, double upper,
                                 double reference) {
  if (upper - lower != 1 || !(std::max(-lower, upper) <= 0x1p24)) return std::nullopt;
  const bool floors_an_index =
      upper == 0 && reference == 0 && (operation == Unary::floor || operation == Unary::trunc);
  if (floors_an_index) return std::nullopt;
  // The place of the jump. No constant has these bits, which are a NaN's.
  const Identity jump{
      ~(static_cast<std::uint64_t>(upper + 0x1p24) << 8 | static_cast<std::uint64_t>(operation)),
      Identity::Kind::constant};
  const Question question{x, jump, Question::greater, Question::less | Question::greater};
  return take_branch(question, reference >= upper, 0) ? upper : lower;
}

}  // namespace errbound::detail
