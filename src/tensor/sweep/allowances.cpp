#include "tensor/sweep/allowances.hpp"

#include <algorithm>

#include "rules/directed.hpp"

namespace errbound::detail::sweep {

Lattice::Lattice(const Model& model, double scale)
    : epsilon(model.format.epsilon),
      least_gap(model.format.smallest_subnormal * scale),
      least_normal(model.format.smallest_normal * scale),
      share(std::max(model.operation.unit, model.addition.unit) / epsilon),
      flush_below(model.flush_below * scale * padding),
      largest(std::min(model.format.largest, 0x1p1000 / scale) * scale / padding),
      directed(model.directed),
      may_truncate(model.may_truncate) {}

std::optional<Allowances> Allowances::of(const Setting& setting, std::size_t terms,
                                         std::uint64_t depth, double gain) {
  const Format compute = setting.declared.compute;
  const Format storage = setting.declared.storage;
  const Order::Kind order = setting.order.kind();
  if (!holds(compute, Format::f32) || !holds(compute, storage) ||
      (setting.operand && !holds(*setting.operand, compute)) || order == Order::Kind::source ||
      order == Order::Kind::compensated) {
    return std::nullopt;
  }
  const Model& model = setting[compute];
  const bool is_wide = compute == Format::f64;
  const double scale = is_wide ? 0x1p160 : 1;
  Allowances all{is_wide, scale, Lattice(model, scale)};
  if (storage != compute) {
    all.memory.emplace(setting.conversion(storage), scale);
    // The conversions both ways may flush.
    all.memory->flush_below =
        std::max(all.memory->flush_below, Lattice(setting.conversion(compute), scale).flush_below);
  }

  const auto n = static_cast<double>(terms);
  const double unit = all.operations.unit();
  if (n * unit > 0x1p-6) return std::nullopt;
  all.host_padding = 1 + (n + 16) * 0x1p-51;
  // Higham, Accuracy and Stability of Numerical Algorithms, 3.1. With two doubles, the n residuals
  // of products and the n of sums are each below 2^-53 of the size, and only their sum is rounded.
  all.host_error = is_wide ? (n + 4) * (n + 4) * 0x1p-104 : (n + 4) * 0x1p-52;
  all.negligible = is_wide ? 0x1p-945 : 0x1p-400;

  all.inner_depth = static_cast<double>(std::max<std::uint64_t>(depth, 1) - 1);
  all.growth = (1 + detail::growth((n + 1) * unit * padding)) * all.host_padding;
  all.sum_flush = model.sum_flush * scale;
  // Each operand may be flushed, and each product and addition may underflow or be flushed. A
  // power of two may lift a subnormal that was kept wide to where it rounds on a finer grid.
  const double flush = std::max(all.operations.flush_below, all.sum_flush);
  all.floor = (gain + 2 * n) * (flush + all.operations.tiny()) * all.growth;
  all.ordinary_size = 0x1p10 * all.floor / unit;
  all.largest_sum = all.operations.largest;
  return all;
}

}  // namespace errbound::detail::sweep
