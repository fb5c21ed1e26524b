#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <vector>

#include "scoreboard/bug.hpp"
#include "scoreboard/machine.hpp"
#include "scoreboard/problem.hpp"
#include "scoreboard/source.hpp"

namespace errbound::scoreboard {

template <std::floating_point F>
using Loops = std::vector<F> (*)(const Problem&, Machine<F>&);

/// How the scoreboard treats one built-in kernel.
struct Subject {
  Kernel kernel;
  Problem (*pose)(const Recipe&, Source&);
  Loops<float> in_float;
  Loops<double> in_double;
  /// Gives the true answer, which owes nothing to errbound.
  Loops<long double> in_long_double;
  /// The bugs are planted in the first.
  std::vector<Style> styles;
  /// Besides those of the output, which every kernel gets.
  std::vector<Bug> bugs;
};

Subject dot_subject();
Subject sum_subject();
Subject scan_subject();
Subject stream_subject();
Subject gemm_subject();
Subject heat_subject();
Subject stencil_subject();
Subject softmax_subject();
Subject layernorm_subject();
Subject attention_subject();
Subject gradient_subject();
Subject train_subject();

inline const std::vector<Subject>& subjects() {
  static const std::vector<Subject> all{
      dot_subject(),       sum_subject(),       scan_subject(),     stream_subject(),
      gemm_subject(),      heat_subject(),      stencil_subject(),  softmax_subject(),
      layernorm_subject(), attention_subject(), gradient_subject(), train_subject()};
  return all;
}

inline std::vector<Style> sum_styles(std::initializer_list<Style> more = {}) {
  std::vector<Style> styles(more);
  styles.insert(styles.begin(),
                {Style::lanes, Style::serial, Style::fused, Style::blocked, Style::pairwise});
  return styles;
}

/// The bugs that any sum may have, and some more.
inline std::vector<Bug> sum_bugs(std::initializer_list<Bug> more = {}) {
  using enum Bug;
  std::vector<Bug> bugs(more);
  bugs.insert(bugs.begin(),
              {f32_operands, f16_operands, bf16_operands, f32_accumulator, f16_accumulator,
               bf16_accumulator, lost_term, lost_update, doubled_term, lost_tail, lost_block});
  return bugs;
}

/// How often a kernel can repeat `size` units of work within `budget`: from 1 to `most` times.
inline std::size_t affordable(std::size_t budget, std::size_t size, std::size_t most) {
  return std::clamp<std::size_t>(budget / size, 1, most);
}

}  // namespace errbound::scoreboard
