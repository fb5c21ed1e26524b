#pragma once

// Builds the graph of a kernel while it runs. Where it branches on a comparison that the box does
// not decide, it runs again along the other side, and a choice joins the two results.

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <errbound/analysis/worst_case.hpp>

#include "analysis/range/findings.hpp"

namespace errbound::detail {

class Recording {
 public:
  using Id = range::Id;

  /// The node of the constant 0.
  static constexpr Id zero = 0;
  /// In place of an element of a box.
  static constexpr Id any_element = ~Id{0};

  enum class Trouble : std::uint8_t { none, too_long, too_many_paths };

  /// A Session must be in force.
  Recording(std::span<const Box* const> boxes, bool summarises);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  /// Runs the kernel along all its paths. Each bound of the outputs has a node in place of its
  /// reference. After any trouble, they mean nothing.
  Evaluation follow(const std::function<Evaluation()>& run);
  static Id node_of(const Bound& stored) { return static_cast<Id>(stored.reference); }

  Trouble trouble() const { return trouble_; }
  range::Graph& graph() { return graph_; }

  // Any thread of the kernel may call the rest, while it holds the lock.
  std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }
  std::uint32_t serial() const { return serial_; }

  Id add(range::Node node, const range::Parameters& parameters = {});
  /// Equal conditions are one node.
  Id add_condition(const range::Node& node);
  Id add_constant(Format format, Nearest written, const std::function<range::Value()>& value);
  Id add_input(const Box& box, Id element, Format format);
  bool summarises(std::size_t size, bool has_ranges);

  /// Which way this path goes.
  bool take(Id condition);
  /// The part of a node's values that the comparisons on this path leave to a further one.
  range::Range as_compared(Id id, range::Range values) const;

 private:
  struct Fork {
    Id condition;
    std::size_t operations;  ///< So many came before it.
    bool outcome;
  };

  void count_work(std::uint64_t work);
  void narrow_to(const Fork& fork);
  Id append(const range::Node& node, const std::optional<range::Value>& given = {});
  Evaluation follow_from(std::size_t fork, const std::function<Evaluation()>& run);

  std::span<const Box* const> boxes_;
  bool summarises_;
  bool could_summarise_ = false;
  std::uint32_t serial_;
  std::recursive_mutex mutex_;
  Trouble trouble_ = Trouble::none;
  std::uint64_t work_ = 0;
  std::uint64_t work_in_vain_ = 0;
  bool has_guests_ = false;

  range::Graph graph_;
  range::Supposition of_path_{graph_};
  std::vector<range::Parameters> parameters_{{}};
  std::map<std::array<std::uint64_t, 7>, std::uint32_t> known_parameters_{{{}, 0}};
  std::map<std::array<std::uint64_t, 3>, Id> known_nodes_;

  // A path shares the nodes of the last one, up to the fork at which it turns.
  std::vector<Id> operations_;
  std::size_t next_operation_ = 0;
  std::vector<Fork> forks_;
  std::size_t next_fork_ = 0;
  std::size_t paths_ = 0;
  std::uint64_t guesses_ = 0;
};

}  // namespace errbound::detail
