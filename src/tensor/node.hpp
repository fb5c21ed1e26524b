#pragma once

// The graph of a tuned kernel. A node computes nothing until it is read, a block at a time, so most
// tensors never exist as a whole. One is kept only if several nodes read it, or one in any order.
// A huge one is rather computed a few times.

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <errbound/number/sample.hpp>
#include <errbound/tensor/tuned.hpp>

#include "number/host.hpp"
#include "number/setting.hpp"
#include "rules/set.hpp"
#include "tensor/block.hpp"
#include "tensor/progress.hpp"

namespace errbound::detail::tuned {

struct Run::Record {
  bool with_band = true;
  std::uint64_t least_terms = 0;
  std::atomic<std::uint64_t> terms = 0;
  bool has_declined = false;
  Progress* progress = nullptr;
  Record* outer = nullptr;
};

Run::Record& running_record();

/// From so many elements on, memory counts for more than time. Only tests change it.
inline std::size_t huge_size = std::size_t{1} << 24;

/// One thread's way to a node's elements. Any order is right, and rising order is quick.
class Reader {
 public:
  virtual ~Reader() = default;
  /// At most `block_size` elements, valid until the next call.
  virtual Block read(std::size_t first, std::size_t count) = 0;
};

/// A reader of elements that lie in memory.
class Picker : public Reader {
 public:
  /// A negative index gives 0.
  virtual Block pick(std::span<const std::int64_t> indices) = 0;
};

/// What all the elements of an open sum share.
struct OpenSum {
  std::uint64_t terms = 1;  ///< At most. With more than one, the elements have all their planes.
  BlockUse blocks{};
  DotUnits units{};
  bool is_prefix = false;  ///< Each element has the terms of the one before it in its row.
};

class Node {
 public:
  /// It takes the size and the format of its first operand, if it has one. Null ones are left out.
  Node(std::vector<Handle> given);
  virtual ~Node();

  /// Keeps what must be kept below this node. Call it before `reader`, in the kernel's thread.
  void prepare(Run::Record& record);
  void keep(Run::Record& record);
  std::unique_ptr<Reader> reader(Run::Record& record) const;
  /// Of a node that is kept, or an input.
  virtual std::unique_ptr<Picker> picker() const;

  /// Keeps so many elements, and numbers them from 0.
  std::unique_ptr<Picker> window(Reader& reader, std::size_t first, std::size_t count) const;

  /// For a node whose elements each come from one of these.
  void hold_as(std::span<const Handle> sources);

  bool is_open() const { return open.terms > 1; }
  bool is_kept() const { return kept_ != nullptr; }
  std::size_t planes() const { return is_open() ? plane_count : closed_planes; }
  Context context() const { return Context(target); }
  const Model& model() const { return context().model; }
  /// Whether the host's doubles are too short for its references.
  bool is_wide() const { return context().format() == Format::f64; }

  std::vector<Handle> operands;
  std::size_t size = 0;
  Target target{};
  Format held = Format::f64;  ///< As in Enclosure.
  OpenSum open{};
  /// So many elements are best given to one thread, starting from a multiple.
  std::size_t share = std::size_t{1} << 16;
  std::uint64_t terms_each = 1;  ///< The twin's work for one element.
  bool is_input = false;         ///< Or a rearrangement of one.
  bool is_cheap = false;         ///< Reading it twice costs less than keeping it.
  bool is_local = true;          ///< A few elements anywhere cost no more than their share.
  bool is_zero = false;          ///< All its elements are the constant 0, which any format holds.
  bool is_mixed = false;         ///< Some of its elements may be held in a narrower format.
  std::atomic<bool> needs_twin = false;  ///< No tuned rule covers it, or a node below.
  std::vector<bool> keeps{};             ///< For each operand, whether it must be kept.
  std::weak_ptr<Node> when_closed{};
  std::size_t height = 0;

 private:
  virtual std::unique_ptr<Reader> make_reader(Run::Record& record) const = 0;

  /// As for scalars, a node must have been made in the running analysis.
  void require_own() const;

  class Kept;
  Owner owner_ = 0;
  std::uint32_t origin_ = 0;
  std::unique_ptr<Kept> kept_;
  bool is_counted_ = false;
};

/// Every new node passes through this, which keeps it if the graph has grown deep.
Handle finished(Handle node);

/// A node whose reader is `R(node, record, parameters)`.
template <std::derived_from<Reader> R, std::copy_constructible Parameters>
Handle node_read_by(std::vector<Handle> operands, Parameters parameters) {
  struct Own : Node {
    Own(std::vector<Handle> given, Parameters own)
        : Node(std::move(given)), parameters(std::move(own)) {}
    std::unique_ptr<Reader> make_reader(Run::Record& record) const override {
      return std::make_unique<R>(*this, record, parameters);
    }
    Parameters parameters;
  };
  return std::make_shared<Own>(std::move(operands), std::move(parameters));
}

/// For a node that reads whole rows of x: a multiple of `period`.
inline std::size_t rows_in_a_share(const Node& x, std::size_t length, std::size_t period = 1) {
  return rounded_up(std::max<std::size_t>(x.share / length, 1), period);
}

/// One block of an operation that goes element by element.
struct Step {
  const Node& node;
  std::span<const Block> in;
  const Planes<double*>& out;
  std::size_t first;
  std::size_t count;
  bool with_band;

  Scalar operand(std::size_t which, std::size_t i) const;
};

/// Each thread gets a copy of the rule.
Handle mapped(std::vector<Handle> operands, std::function<void(const Step&)> rule);

/// A reader that computes rows, or parts of them.
class RowReader : public Reader {
 public:
  RowReader(std::size_t length, std::size_t planes) : length_(length), planes_(planes) {}
  Block read(std::size_t first, std::size_t count) final;

 private:
  /// It may write `most_lanes` beyond the count.
  virtual void fill(std::size_t row, std::size_t column, std::size_t count,
                    const Planes<double*>& out) = 0;

  std::size_t length_;
  std::size_t planes_;
  Room room_;
};

/// Reads whole blocks where a caller asks for short rows.
class Cursor {
 public:
  Cursor(const Node& node, Run::Record& record) : size_(node.size), reader_(node.reader(record)) {}

  /// The caller will go on in steps of `count`.
  Block read(std::size_t first, std::size_t count, std::size_t end) {
    if (first < first_ || first + count > end_) {
      first_ = first;
      end_ = std::min({first + block_size / count * count, end, size_});
      block_ = reader_->read(first_, end_ - first_);
    }
    return first == first_ ? block_ : block_.from(first - first_);
  }

 private:
  std::size_t size_;
  std::unique_ptr<Reader> reader_;
  Block block_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

/// Calls `visit(first, count)` on each part of a range.
template <std::invocable<std::size_t, std::size_t> Visit>
void in_parts(std::size_t start, std::size_t end, std::size_t step, const Visit& visit) {
  for (; start < end; start += step) visit(start, std::min(step, end - start));
}

// The bridge to the scalar rules, which take every element that the vector loops leave.
using ScalarRules = Rules<FastEnclosure>;
using ScalarSums = BoundRules<FastEnclosure>;

Scalar scalar_at(const Node& node, const Block& block, std::size_t i);
/// Fewer than two terms have no rests.
Terms<double> folded(Terms<double> terms);
Terms<double> terms_at(const Block& block, std::size_t i);
/// Sets the planes of a number, and of an open sum, but for those of the band.
void put(const Planes<double*>& out, std::size_t i, const Set<double>& set, DoubleDouble reference);
void put(const Planes<double*>& out, std::size_t i, const Terms<double>& terms,
         DoubleDouble reference);
/// Sixteen runs with an element's errors, and back.
State<Sample> sample_at(const Node& node, const Block& block, std::size_t i);
void put(const Planes<double*>& out, std::size_t i, const Sample& x);
/// It closes the scalar.
void put(const Planes<double*>& out, std::size_t i, Target target, const Scalar& x);

}  // namespace errbound::detail::tuned
