#include "io/html/survey.hpp"

#include <algorithm>
#include <tuple>
#include <variant>

namespace errbound::detail::html {
namespace {

void count_in(Tally& tally, std::size_t cell, const Mark& mark, std::size_t index) {
  ++tally.by_shade[shade_of(mark)];
  if (mark.is_measured()) ++tally.by_bin[bin_of(mark)];
  if (mark.is_bad()) ++tally.bad;
  Cell& worst = tally.cells[cell];
  if (!worst.mark.is_worse_than(mark)) worst = {mark, index};
}

/// Among equals, the widest bound says most, as it does in the Report.
auto badness_of(const Finding& finding) {
  const bool by_statistics = !finding.proven.is_bad() && finding.typical.is_bad();
  return std::tuple(finding.proven.is_bad(), by_statistics,
                    by_statistics ? finding.typical.share : finding.proven.share,
                    reach_of((*finding.output)[finding.index]).rank());
}

}  // namespace

bool Finding::is_worse_than(const Finding& other) const {
  return badness_of(*this) > badness_of(other);
}

void offer(std::vector<Finding>& kept, const Finding& finding) {
  constexpr std::size_t most = 10;
  if (kept.size() == most) {
    if (!finding.is_worse_than(kept.back())) return;
    kept.pop_back();
  }
  const auto is_better = [&finding](const Finding& other) { return finding.is_worse_than(other); };
  kept.insert(std::find_if(kept.begin(), kept.end(), is_better), finding);
}

Survey::Survey(const Output& checked, const Result& result)
    : output(&checked),
      layout(checked.shape),
      proven{Basis::proof, std::vector<Cell>(layout.cell_count())},
      typical{Basis::statistics, std::vector<Cell>(layout.cell_count())} {
  for (std::size_t i = 0; i < checked.size(); ++i) {
    const Observed got = std::visit([i](auto all) { return Observed(all[i]); }, result.values());
    const Finding finding{output, i, got.value.value(), proven_mark(got, checked[i]),
                          typical_mark(got, checked, i)};
    const std::size_t cell = layout.cell_of(i);
    count_in(proven, cell, finding.proven, i);
    count_in(typical, cell, finding.typical, i);
    offer(findings, finding);
  }
}

}  // namespace errbound::detail::html
