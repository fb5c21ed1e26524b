#include "tensor/node.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include <errbound/error.hpp>

#include "number/bounded.hpp"
#include "number/sample_rounding.hpp"
#include "rules/sums.hpp"
#include "tensor/buffer.hpp"
#include "tensor/threads.hpp"

namespace errbound::detail::tuned {
namespace {

thread_local Run::Record* this_threads_record = nullptr;

}  // namespace

Run::Record& running_record() {
  thread_local Run::Record of_kernels_thread;
  return this_threads_record != nullptr ? *this_threads_record : of_kernels_thread;
}

Run::Run(bool with_band, std::uint64_t least_terms) : record_(std::make_unique<Record>()) {
  record_->with_band = with_band;
  record_->least_terms = least_terms;
  record_->progress = Progress::of_this_thread();
  record_->outer = std::exchange(this_threads_record, record_.get());
}
Run::~Run() { this_threads_record = record_->outer; }
bool Run::has_declined() const { return record_->has_declined || terms() < record_->least_terms; }
std::uint64_t Run::terms() const { return record_->terms; }

bool serves(Order order) { return order != Order::source(); }

/// Only the planes that are not all zeros take memory.
class Node::Kept {
 public:
  Kept(std::size_t size, std::size_t planes) : is_used_(planes) {
    for (std::size_t i = 0; i < planes; ++i) planes_.emplace_back(size);
  }

  void write(std::size_t first, std::size_t count, const Block& block) {
    for (std::size_t p = 0; p < planes_.size(); ++p) {
      const double* from = block.*Block::members[p];
      if (std::memcmp(from, zeros.data(), count * sizeof(double)) == 0) continue;
      std::copy_n(from, count, &planes_[p][first]);
      if (!is_used_[p]) is_used_[p] = true;
    }
  }

  class Reading : public Picker {
   public:
    explicit Reading(const Kept& kept) : kept_(kept) {}

    Block read(std::size_t first, std::size_t) override {
      Block block;
      for (std::size_t p = 0; p < kept_.planes_.size(); ++p) {
        if (kept_.is_used_[p]) block.*Block::members[p] = &kept_.planes_[p][first];
      }
      return block;
    }

    Block pick(std::span<const std::int64_t> indices) override {
      for (std::size_t p = 0; p < kept_.planes_.size(); ++p) {
        if (!kept_.is_used_[p]) continue;
        std::transform(
            indices.begin(), indices.end(), room_.*Room::members[p],
            [from = kept_.planes_[p].data()](std::int64_t i) { return i < 0 ? 0 : from[i]; });
      }
      return room_.block();
    }

   private:
    const Kept& kept_;
    Room room_;
  };

 private:
  std::vector<Buffer<double>> planes_;
  std::vector<std::atomic<bool>> is_used_;
};

Node::Node(std::vector<Handle> given) : operands(std::move(given)) {
  std::erase(operands, nullptr);
  keeps.resize(operands.size());
  const Visit visit;
  for (const Handle& operand : operands) operand->require_own();
  owner_ = this_place.owner;
  origin_ = running().setting.origin;
  if (operands.empty()) return;
  size = operands.front()->size;
  target = operands.front()->target;
  held = context().format();
  for (const Handle& operand : operands) {
    height = std::max(height, operand->height + 1);
    needs_twin = needs_twin || operand->needs_twin;
    if (operand->is_local) continue;
    share = std::exchange(is_local, false) ? operand->share : std::max(share, operand->share);
  }
}

Node::~Node() = default;

void Node::hold_as(std::span<const Handle> sources) {
  std::set<Format> formats;
  for (const Handle& source : sources) {
    if (!source->is_zero) formats.insert(source->held);
    is_mixed = is_mixed || source->is_mixed;
  }
  held = formats.size() == 1 ? *formats.begin() : context().format();
  is_mixed = is_mixed || formats.size() > 1;
}

void Node::require_own() const {
  meet(owner_);
  if (origin_ != running().setting.origin) refuse_foreign_value();
}

void Node::prepare(Run::Record& record) {
  const Visit visit;
  require_own();
  if (needs_twin) {
    if (this_threads_record == nullptr) throw Error("read this tensor in the kernel's own thread");
    record.has_declined = true;
  }
  // Nodes that the kernel made but no output needs do not count as readers.
  std::vector<Node*> operands_first;
  std::map<Node*, int> reads;
  const auto visit_below = [&](const auto& self, Node& node) -> void {
    if (!reads.emplace(&node, 0).second) return;
    for (const Handle& operand : node.operands) self(self, *operand);
    operands_first.push_back(&node);
  };
  visit_below(visit_below, *this);
  constexpr int most_repeats = 6;
  std::set<Node*> to_keep;
  reads[this] = 1;
  for (Node* node : std::vector(operands_first.rbegin(), operands_first.rend())) {
    if (!std::exchange(node->is_counted_, true) && !node->is_cheap) {
      record.terms += node->size * node->terms_each;
    }
    const int allowed = node->size >= huge_size ? most_repeats : 1;
    if (!node->is_cheap && reads[node] > allowed) to_keep.insert(node);
    const int times = to_keep.contains(node) || node->is_cheap ? 1 : reads[node];
    for (std::size_t i = 0; i < node->operands.size(); ++i) {
      reads[node->operands[i].get()] += times;
      if (node->keeps[i]) to_keep.insert(node->operands[i].get());
    }
  }
  // Keeping a node may free those below it, which have had their turn by then.
  for (Node* node : operands_first) {
    if (to_keep.contains(node)) node->keep(record);
  }
}

void Node::keep(Run::Record& record) {
  if (is_kept()) return;
  auto kept = std::make_unique<Kept>(size, planes());
  in_threads(parts_of(size, share), [&]() -> Worker {
    return [&, own = std::shared_ptr(reader(record))](std::size_t task) {
      in_parts(task * share, std::min((task + 1) * share, size), block_size,
               [&](std::size_t first, std::size_t count) {
                 kept->write(first, count, own->read(first, count));
               });
    };
  });
  kept_ = std::move(kept);
  operands.clear();
  height = 0;
  is_local = is_cheap = true;
  is_input = false;
}

std::unique_ptr<Reader> Node::reader(Run::Record& record) const {
  struct Counting : Reader {
    Counting(std::unique_ptr<Reader> given, Progress& own, std::uint64_t terms)
        : inner(std::move(given)), progress(own), terms_each(terms) {}
    Block read(std::size_t first, std::size_t count) override {
      progress.add(count * terms_each);
      return inner->read(first, count);
    }
    std::unique_ptr<Reader> inner;
    Progress& progress;
    std::uint64_t terms_each;
  };
  if (is_kept()) return Node::picker();
  if (record.progress == nullptr || terms_each <= 1) return make_reader(record);
  return std::make_unique<Counting>(make_reader(record), *record.progress, terms_each);
}

std::unique_ptr<Picker> Node::picker() const { return std::make_unique<Kept::Reading>(*kept_); }

std::unique_ptr<Picker> Node::window(Reader& reader, std::size_t first, std::size_t count) const {
  struct Window : Kept, Kept::Reading {
    Window(std::size_t size, std::size_t planes)
        : Kept(size, planes), Kept::Reading(static_cast<Kept&>(*this)) {}
  };
  auto own = std::make_unique<Window>(count, planes());
  in_parts(0, count, block_size, [&](std::size_t start, std::size_t part) {
    own->write(start, part, reader.read(first + start, part));
  });
  return own;
}

Handle finished(Handle node) {
  // Readers call each other, and each has a room.
  constexpr std::size_t most_height = 48;
  if (node->height > most_height) {
    node->prepare(running_record());
    node->keep(running_record());
  }
  return node;
}

Scalar Step::operand(std::size_t which, std::size_t i) const {
  return scalar_at(*node.operands[std::min(which, node.operands.size() - 1)], in[which], i);
}

Handle mapped(std::vector<Handle> operands, std::function<void(const Step&)> rule) {
  class Mapping : public Reader {
   public:
    Mapping(const Node& node, Run::Record& record, std::function<void(const Step&)> own)
        : node_(node), with_band_(record.with_band), rule_(std::move(own)) {
      for (const Handle& operand : node.operands) readers_.push_back(operand->reader(record));
    }

    Block read(std::size_t first, std::size_t count) override {
      blocks_.clear();
      for (const auto& reader : readers_) blocks_.push_back(reader->read(first, count));
      rule_({node_, blocks_, room_, first, count, with_band_});
      return room_.block();
    }

   private:
    const Node& node_;
    bool with_band_;
    std::function<void(const Step&)> rule_;
    std::vector<std::unique_ptr<Reader>> readers_;
    std::vector<Block> blocks_;
    Room room_;
  };
  return node_read_by<Mapping>(std::move(operands), std::move(rule));
}

Block RowReader::read(std::size_t first, std::size_t count) {
  for (std::size_t done = 0; done < count;) {
    const std::size_t column = (first + done) % length_;
    const std::size_t part = std::min(count - done, length_ - column);
    Planes<double*> out = room_;
    for (const auto plane : Room::members) out.*plane += done;
    fill((first + done) / length_, column, part, out);
    done += part;
  }
  return room_.block(planes_);
}

Terms<double> folded(Terms<double> terms) {
  if (!is_open(terms) && terms.lo <= terms.hi) {
    terms.lo = sum_down(terms.lo, std::exchange(terms.lo_rest, 0));
    terms.hi = sum_up(terms.hi, std::exchange(terms.hi_rest, 0));
  }
  return terms;
}

Terms<double> terms_at(const Block& block, std::size_t i) {
  const double resolution = block.resolution[i];
  const std::int32_t grain = resolution == 0         ? -no_grain
                             : resolution < infinity ? -std::ilogb(resolution)
                                                     : no_grain;
  return folded(
      {block.lo[i], block.hi[i], block.lo_rest[i], block.hi_rest[i], block.positive[i],
       block.negative[i],
       block.count[i] < 0x1p53 ? static_cast<std::uint64_t>(block.count[i]) : ~std::uint64_t{0},
       static_cast<Flags>(std::bit_cast<std::uint64_t>(block.flags[i])), grain});
}

Scalar scalar_at(const Node& node, const Block& block, std::size_t i) {
  FastEnclosure x{terms_at(block, i),
                  {block.reference[i], block.low[i]},
                  node.context().setting.origin,
                  node.held,
                  node.open.units,
                  node.open.blocks};
  x.blocks.lifted = static_cast<float>(format_up(info(Format::f32), block.lifted[i]));
  return Scalar(x);
}

void put(const Planes<double*>& out, std::size_t i, const Set<double>& set,
         DoubleDouble reference) {
  out.reference[i] = reference.high;
  out.low[i] = reference.low;
  out.lo[i] = set.lo;
  out.hi[i] = set.hi;
  out.flags[i] = std::bit_cast<double>(std::uint64_t{set.flags});
}

void put(const Planes<double*>& out, std::size_t i, const Terms<double>& terms,
         DoubleDouble reference) {
  put(out, i, Set<double>{terms.lo, terms.hi, terms.flags}, reference);
  out.lo_rest[i] = terms.lo_rest;
  out.hi_rest[i] = terms.hi_rest;
  out.positive[i] = terms.positive;
  out.negative[i] = terms.negative;
  out.count[i] = static_cast<double>(terms.count);
  out.resolution[i] = terms.grain == no_grain ? infinity : std::ldexp(1.0, -terms.grain);
}

void put(const Planes<double*>& out, std::size_t i, Target target, const Scalar& x) {
  Flags flags = 0;
  const Bound bound = ScalarSums::store(target, Context(target).format(), x, flags);
  put(out, i, Set<double>{bound.lo, bound.hi, flags},
      x.computed ? x.value.reference : DoubleDouble{bound.reference});
}

State<Sample> sample_at(const Node& node, const Block& block, std::size_t i) {
  Simulated x{};
  x.centre = {block.reference[i], block.low[i]};
  x.held = node.held;
  x.exact = true;
  add_noise(x, std::sqrt(block.variance[i] + block.bias[i] * block.bias[i]),
            hash_of(block.reference[i]));
  return State<Sample>(x);
}

void put(const Planes<double*>& out, std::size_t i, const Sample& x) {
  const double mean = std::accumulate(x.errors.begin(), x.errors.end(), 0.0) / sample_runs;
  const double squares =
      std::inner_product(x.errors.begin(), x.errors.end(), x.errors.begin(), 0.0);
  out.variance[i] = x.exact ? 0 : squares / sample_runs + least_variance;
  out.common[i] = x.errors.front();
  out.bias[i] = std::fabs(mean);
}

std::vector<Scalar> elements(const Handle& x) {
  return in_default_modes([&] {
    x->prepare(running_record());
    const std::unique_ptr<Reader> reader = x->reader(running_record());
    std::vector<Scalar> all;
    in_parts(0, x->size, block_size, [&](std::size_t first, std::size_t count) {
      const Block block = reader->read(first, count);
      for (std::size_t i = 0; i < count; ++i) all.push_back(scalar_at(*x, block, i));
    });
    return all;
  });
}

}  // namespace errbound::detail::tuned
