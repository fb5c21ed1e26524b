// Finds the terms of a sum whose loss, or whose doubling, gives a result. The terms of a few bad
// elements screen the candidates, and a replay confirms one on all elements. Behind a function, or
// in an earlier sum, only replays can tell, so there the likeliest candidates alone are tried.

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "analysis/inquiry.hpp"

namespace errbound::detail {
namespace {

/// A bad element that is a sum, but for a factor and an addend.
struct BadSum {
  SourceSum sum;
  double error;  ///< Of the sum.
  double allowance;
  std::vector<long double> prefixes{};  ///< The total of the first i terms.
  std::optional<double> equal_terms{};

  long double total_of(const TermSet& set) const {
    if (equal_terms) return *equal_terms * static_cast<long double>(set.members_among(sum.count));
    const std::uint64_t end = std::min(set.end, sum.count);
    if (set.run == set.period) return prefixes[end] - prefixes[std::min(set.first, end)];
    long double total = 0;
    for (std::uint64_t first = set.first; first < end; first += set.period) {
      total += prefixes[std::min(first + set.run, end)] - prefixes[first];
    }
    return total;
  }
};

/// Those with the longest sums, and among them the ones that are furthest off.
std::vector<BadSum> choose_bad_sums(const Inquiry& inquiry) {
  std::vector<BadSum> all;
  for (const Evidence& own : inquiry.evidence()) {
    for (const std::size_t i : own.bad()) {
      const SourceSum sum = inquiry.source(own, i);
      if (sum.count < 2 || !std::isnormal(sum.gain) || !own.is_measurable(i)) continue;
      all.push_back({sum, (own[i].value.value() - inquiry.right(own, i)) / sum.gain,
                     (own.allowance(i).value() + resolution(own, i)) / std::fabs(sum.gain)});
    }
  }
  const auto is_better = [](const BadSum& a, const BadSum& b) {
    if (a.sum.count != b.sum.count) return a.sum.count > b.sum.count;
    return std::fabs(a.error) * b.allowance > std::fabs(b.error) * a.allowance;
  };
  std::vector<BadSum> chosen;
  while (!all.empty() && chosen.size() < most_traced) {
    const auto best = std::min_element(all.begin(), all.end(), is_better);
    chosen.push_back(*best);
    all.erase(best);
  }
  return chosen;
}

/// Drops those whose terms the replay could not follow.
void trace_terms(const Inquiry& inquiry, std::vector<BadSum>& bad_sums) {
  Fault trace{.kind = Fault::Kind::trace};
  for (std::size_t i = 0; i < bad_sums.size(); ++i) trace.traced[i] = bad_sums[i].sum.key;
  const std::optional<Replay> replay = inquiry.replay(trace);
  for (std::size_t i = 0; replay && i < bad_sums.size(); ++i) {
    const std::vector<double>& terms = replay->met.terms[i];
    BadSum& own = bad_sums[i];
    if (terms.size() == 1) own.equal_terms = terms.front();
    if (terms.size() < own.sum.count) continue;
    own.prefixes.reserve(terms.size() + 1);
    own.prefixes.push_back(0);
    for (const double term : terms) own.prefixes.push_back(own.prefixes.back() + term);
  }
  std::erase_if(bad_sums,
                [](const BadSum& own) { return !own.equal_terms && own.prefixes.empty(); });
}

/// Takes a set of terms and its cost: see Trial.
using Offer = std::function<void(const TermSet&, double)>;

double log2_of(std::uint64_t count) { return std::log2(static_cast<double>(count)); }

/// The ends that loops lose most often.
void offer_ends(std::uint64_t terms, const Offer& offer) {
  offer({terms - 1, terms}, 0);
  offer({0, 1}, 0);
  std::set<std::uint64_t> tails;
  for (std::uint64_t lanes = 4; lanes <= 1024 && lanes < terms; lanes *= 2) {
    if (terms % lanes > 1) tails.insert(terms % lanes);
  }
  for (const std::uint64_t tail : tails) offer({terms - tail, terms}, log2_of(tails.size()));
}

void offer_groups(Order order, std::uint64_t terms, const Offer& offer) {
  const bool is_grid = order.kind() == Order::Kind::grid;
  if (!is_grid && order.kind() != Order::Kind::lanes) return;
  const std::uint64_t run = is_grid ? order.width() : 1;
  if (order.count() < 2 || order.count() > terms || run > terms) return;
  for (std::uint64_t group = 0; group < order.count() && group * run < terms; ++group) {
    // Its number adds to the cost only in part, since the user has pointed at these.
    offer({group * run, terms, order.count() * run, run}, std::min(log2_of(order.count()), 2.0));
  }
}

/// Single terms, aligned blocks, lanes and other tails, as far as they cost no more than `most`.
/// Where all terms are equal, one of each size will do.
void offer_parts(std::uint64_t terms, bool all_equal, double most, const Offer& offer) {
  for (std::uint64_t size = 1; size < terms; size *= 2) {
    const double cost = (all_equal ? 0 : log2_of(terms) - log2_of(size)) + (size == 1 ? 1 : 3);
    for (std::uint64_t first = 0; cost <= most && first < (all_equal ? 1 : terms); first += size) {
      offer({first, std::min(first + size, terms)}, cost);
    }
    offer({terms - size, terms}, 4);
  }
  for (std::uint64_t lanes = 2; lanes <= 64 && 2 * lanes <= terms; lanes *= 2) {
    for (std::uint64_t lane = 0; lane < lanes; ++lane)
      offer({lane, terms, lanes, 1}, log2_of(lanes) + 5);
  }
  const std::uint64_t tails = std::min<std::uint64_t>(terms, 1024);
  for (std::uint64_t tail = 3; tail < tails; ++tail)
    offer({terms - tail, terms}, log2_of(tails) + 3);
}

/// Beforehand, terms are lost more often than doubled, but for the first: it may be the start too.
double cost_of(Fault::Kind kind, const TermSet& set) {
  return kind == Fault::Kind::doubled && set.end > 1 ? 2 : 0;
}

bool was_tried(const Inquiry& inquiry, const Fault& fault) {
  return std::ranges::count(inquiry.trials(), fault, &Trial::fault) > 0;
}

/// The best few of the candidates that fit every bad sum.
class Screen {
 public:
  Screen(const std::vector<BadSum>& bad_sums, Scope scope) : bad_sums_(bad_sums), scope_(scope) {}

  void operator()(const TermSet& set, double cost) {
    for (const Fault::Kind kind : {Fault::Kind::lost, Fault::Kind::doubled}) {
      const double miss = miss_of(set, kind == Fault::Kind::lost ? -1 : 1);
      if (!(miss <= 1)) continue;
      const Fault fault{.kind = kind, .terms = set, .scope = scope_};
      if (std::ranges::count(best_, fault, &Candidate::fault) > 0) continue;
      const double total = cost + cost_of(kind, set);
      const Candidate found{fault, total, total + std::log2(miss + 1.0 / 64)};
      best_.insert(std::ranges::upper_bound(best_, found.rank, {}, &Candidate::rank), found);
      if (best_.size() > most_replays) best_.pop_back();
    }
  }

  void confirm(Inquiry& inquiry) const {
    for (const Candidate& own : best_) inquiry.attempt(own.fault, own.cost);
  }

 private:
  static constexpr std::size_t most_replays = 3;

  struct Candidate {
    Fault fault;
    double cost;
    double rank;  ///< The least is the best.
  };

  /// In allowances.
  double miss_of(const TermSet& set, int sign) const {
    double worst = 0;
    for (const BadSum& own : bad_sums_) {
      const auto miss = static_cast<double>(std::fabs(own.error - sign * own.total_of(set)));
      if (!(miss <= own.allowance)) return HUGE_VAL;
      worst = std::max(worst, miss / own.allowance);
    }
    return worst;
  }

  const std::vector<BadSum>& bad_sums_;
  Scope scope_;
  std::vector<Candidate> best_;
};

/// The scope that holds a sum, and as few others as may be.
Scope scope_of(const SourceSum& sum, const Encounters& met) {
  Scope found = longest_sums(met);
  for (const Scope& scope : single_loops(met)) {
    if (scope.layer == sum.layer || (scope.length != 0 && sum.count - scope.length <= 1))
      found = scope;
  }
  return found;
}

/// Errors far below what the first or the last term gives are not from lost terms.
bool is_near_a_term(const Inquiry& inquiry, const Scope& scope) {
  return std::ranges::any_of(inquiry.trials(), [&](const Trial& trial) {
    return trial.fault.kind == Fault::Kind::lost && trial.fault.scope == scope &&
           trial.agreement.size < 256;
  });
}

void try_ends(Inquiry& inquiry, const Scope& scope, double scope_cost) {
  const auto attempt = [&](Fault::Kind kind, const TermSet& set, double cost) {
    const Fault fault{.kind = kind, .terms = set, .scope = scope};
    const bool is_one_lost = kind == Fault::Kind::lost && set.end - set.first == 1;
    if (!inquiry.is_settled() && !was_tried(inquiry, fault) &&
        (is_one_lost || is_near_a_term(inquiry, scope))) {
      inquiry.attempt(fault, scope_cost + cost);
    }
  };
  offer_ends(terms_in(scope, inquiry.met()),
             [&](const TermSet& set, double cost) { attempt(Fault::Kind::lost, set, cost); });
  attempt(Fault::Kind::doubled, {0, 1}, 0);
}

}  // namespace

void try_screened_terms(Inquiry& inquiry) {
  if (inquiry.met().longest_sum < 2) return;
  std::vector<BadSum> bad_sums = choose_bad_sums(inquiry);
  if (!bad_sums.empty()) trace_terms(inquiry, bad_sums);
  if (bad_sums.empty()) return;
  const Scope scope = scope_of(bad_sums.front().sum, inquiry.met());
  const std::uint64_t terms = terms_in(scope, inquiry.met());
  Screen screen(bad_sums, scope);
  offer_ends(terms, std::ref(screen));
  offer_groups(inquiry.subject().arithmetic.order, terms, std::ref(screen));
  offer_parts(terms, bad_sums.front().equal_terms.has_value(), HUGE_VAL, std::ref(screen));
  screen.confirm(inquiry);
}

void try_lost_ends(Inquiry& inquiry) {
  const Encounters& met = inquiry.met();
  if (met.longest_sum < 2) return;
  try_ends(inquiry, longest_sums(met), 0);
  if (inquiry.best() == nullptr && !has_named_sums(met))
    inquiry.attempt({.kind = Fault::Kind::lost_last, .scope = all_sums(met)});
}

void try_other_terms(Inquiry& inquiry) {
  const Trial* best = inquiry.best();
  if (best == nullptr || best->fault.terms == TermSet{}) return;
  Fault other = best->fault;
  TermSet& set = other.terms;
  if (set.run < set.period) {
    set.first = set.first == 0 ? set.run : 0;
  } else {
    const std::uint64_t first = set.first == 0 ? 1 : 0;
    set = {first, first + set.end - set.first};
  }
  if (!was_tried(inquiry, other)) inquiry.attempt(other, best->cost + 1);
}

void try_lost_terms_widely(Inquiry& inquiry) {
  constexpr std::uint64_t most_operations = std::uint64_t{1} << 22;
  constexpr std::uint64_t most_replays = 1024;
  const Encounters& met = inquiry.met();
  const std::uint64_t replays = std::min(most_operations / (met.operations + 1), most_replays);
  std::vector<Scope> scopes = single_loops(met);
  for (const Scope& scope : scopes) try_ends(inquiry, scope, 1);
  if (replays == 0 || !inquiry.is_open()) return;
  scopes.insert(scopes.begin(), longest_sums(met));
  std::vector<Trial> candidates;
  for (const Scope& scope : scopes) {
    if (!is_near_a_term(inquiry, scope)) continue;
    const double scope_cost = scope == scopes.front() ? 0 : 1;
    offer_parts(
        terms_in(scope, met), false, log2_of(replays) + 3, [&](const TermSet& set, double cost) {
          candidates.push_back(
              {{.kind = Fault::Kind::lost, .terms = set, .scope = scope}, cost + scope_cost});
        });
  }
  std::ranges::stable_sort(candidates, {}, &Trial::cost);
  candidates.resize(std::min<std::size_t>(candidates.size(), replays));
  for (const Trial& candidate : candidates) {
    if (inquiry.is_settled()) return;
    if (!was_tried(inquiry, candidate.fault)) inquiry.attempt(candidate.fault, candidate.cost);
  }
}

}  // namespace errbound::detail
