// Finds the terms of a sum whose loss, or whose doubling, gives a result. The terms of a few bad
// elements screen the candidates, and a replay confirms one on all elements.

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "analysis/inquiry.hpp"

namespace errbound::detail {
namespace {

/// A bad element that is a sum.
struct Witness {
  SumTag sum;
  double error;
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
std::vector<Witness> choose_witnesses(const Inquiry& inquiry, const Replay& right) {
  std::vector<Witness> all;
  for (const Evidence& own : inquiry.evidence()) {
    const std::vector<SumTag>& sums = inquiry.part_of(right, own).sums;
    for (const std::size_t i : own.bad()) {
      const SumTag sum = sums[sums.size() == 1 ? 0 : i];
      // A short sum after a long one only adds something to it.
      if (sum.count < std::min<std::uint64_t>(right.met.longest_sum, 3) || sum.count < 2 ||
          !own.is_measurable(i))
        continue;
      const double got = own[i].value.value();
      const double rounding = info(own.output().format).epsilon / 2 * std::fabs(got);
      all.push_back({sum, got - own.reference(i).value(),
                     blind_spot(own[i], own.allowance(i)).value() + rounding});
    }
  }
  const auto is_better = [](const Witness& a, const Witness& b) {
    if (a.sum.count != b.sum.count) return a.sum.count > b.sum.count;
    return std::fabs(a.error) * b.allowance > std::fabs(b.error) * a.allowance;
  };
  std::vector<Witness> chosen;
  while (!all.empty() && chosen.size() < most_traced) {
    const auto best = std::min_element(all.begin(), all.end(), is_better);
    chosen.push_back(*best);
    all.erase(best);
  }
  return chosen;
}

/// Drops the witnesses whose terms the replay could not follow.
void trace_terms(const Inquiry& inquiry, std::vector<Witness>& witnesses) {
  Fault trace{.kind = Fault::Kind::trace};
  for (std::size_t i = 0; i < witnesses.size(); ++i) trace.traced[i] = witnesses[i].sum.key;
  const std::optional<Replay> replay = inquiry.replay(trace);
  for (std::size_t i = 0; replay && i < witnesses.size(); ++i) {
    const std::vector<double>& terms = replay->met.terms[i];
    Witness& witness = witnesses[i];
    if (terms.size() == 1) witness.equal_terms = terms.front();
    if (terms.size() < witness.sum.count) continue;
    witness.prefixes.reserve(terms.size() + 1);
    witness.prefixes.push_back(0);
    for (const double term : terms) witness.prefixes.push_back(witness.prefixes.back() + term);
  }
  std::erase_if(witnesses,
                [](const Witness& own) { return !own.equal_terms && own.prefixes.empty(); });
}

using Offer = std::function<void(const TermSet&)>;

/// The ends that loops lose, the likeliest first.
void offer_ends(std::uint64_t terms, const Offer& offer) {
  for (const Fault& fault : lost_ends(terms)) offer(fault.terms);
  for (std::uint64_t tail = 2; tail < terms; tail *= 2) offer({terms - tail, terms});
}

void offer_groups(Order order, std::uint64_t terms, const Offer& offer) {
  const bool is_grid = order.kind() == Order::Kind::grid;
  if (!is_grid && order.kind() != Order::Kind::lanes) return;
  const std::uint64_t run = is_grid ? order.width() : 1;
  if (order.count() < 2 || order.count() > terms || run > terms) return;
  for (std::uint64_t group = 0; group < order.count() && group * run < terms; ++group) {
    offer({group * run, terms, order.count() * run, run});
  }
}

/// Single terms, aligned blocks, lanes and other tails. Where all terms are equal, one of each size
/// will do.
void offer_parts(std::uint64_t terms, bool all_equal, const Offer& offer) {
  for (std::uint64_t size = 1; size < terms; size *= 2) {
    for (std::uint64_t first = 0; first < (all_equal ? 1 : terms); first += size) {
      offer({first, std::min(first + size, terms)});
    }
  }
  for (std::uint64_t lanes = 2; lanes <= 64 && 2 * lanes <= terms; lanes *= 2) {
    for (std::uint64_t lane = 0; lane < lanes; ++lane) offer({lane, terms, lanes, 1});
  }
  constexpr std::uint64_t longest_tail = 1024;
  for (std::uint64_t tail = 3; tail < std::min(terms, longest_tail); ++tail)
    offer({terms - tail, terms});
}

/// The candidates that fit every witness.
class Screen {
 public:
  explicit Screen(const std::vector<Witness>& witnesses) : witnesses_(witnesses) {}

  void operator()(const TermSet& set) {
    for (const Fault::Kind kind : {Fault::Kind::lost, Fault::Kind::doubled}) {
      const double miss = miss_of(set, kind == Fault::Kind::lost ? -1 : 1);
      if (miss > 1) near_misses_ += miss <= near ? 1 : 0;
      if (miss <= 1 && ++matches_ <= most_replays) faults_.push_back({.kind = kind, .terms = set});
    }
  }

  /// Where many come near, some fit by chance, and none means anything.
  std::vector<Fault> telling() const { return near_misses_ > 1 ? std::vector<Fault>() : faults_; }
  const std::vector<Fault>& all() const { return faults_; }
  std::size_t matches() const { return matches_; }

 private:
  static constexpr double near = 32;
  static constexpr std::size_t most_replays = 3;

  /// In allowances.
  double miss_of(const TermSet& set, int sign) const {
    double worst = 0;
    for (const Witness& own : witnesses_) {
      const auto miss = static_cast<double>(std::fabs(own.error - sign * own.total_of(set)));
      if (miss != 0) worst = std::max(worst, miss / own.allowance);
      if (worst > near) break;
    }
    return worst;
  }

  const std::vector<Witness>& witnesses_;
  std::vector<Fault> faults_;
  std::size_t matches_ = 0;
  std::size_t near_misses_ = 0;
};

}  // namespace

std::vector<std::string> lost_terms(const Inquiry& inquiry, const Replay& right) {
  std::vector<Witness> witnesses = choose_witnesses(inquiry, right);
  if (!witnesses.empty()) trace_terms(inquiry, witnesses);
  const std::uint64_t terms = terms_of(right.met);
  std::vector<Fault> candidates = lost_ends(terms);
  candidates.push_back({.kind = Fault::Kind::doubled, .terms = {0, 1}});
  std::size_t matches = 0;
  if (!witnesses.empty()) {
    Screen likely(witnesses);
    Screen others(witnesses);
    offer_groups(inquiry.subject().arithmetic.order, terms, std::ref(likely));
    offer_ends(terms, std::ref(likely));
    offer_parts(terms, witnesses.front().equal_terms.has_value(), std::ref(others));
    // Other elements confirm a candidate, if there are any.
    const bool is_alone = witnesses.size() == 1;
    candidates = likely.all();
    for (const Fault& fault : is_alone ? others.telling() : others.all())
      candidates.push_back(fault);
    if (is_alone) matches = std::max(likely.matches(), others.matches());
  }
  for (Fault& fault : candidates) {
    fault.named_sums_only = has_named_sums(right.met);
    if (!inquiry.matches(inquiry.replay(fault))) continue;
    return {"the result matches " + describe(fault, right.met) +
            (matches > 1 ? "; other terms with the same total would do too" : "")};
  }
  return {};
}

}  // namespace errbound::detail
