#include <errbound/io/array.hpp>

#include <cmath>
#include <utility>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

#include "io/elements.hpp"
#include "io/limits.hpp"
#include "io/message.hpp"

namespace errbound {
namespace {

double rounded_element(const detail::Elements& all, std::size_t index, detail::Nearest x,
                       Format target) {
  const double value = detail::round_to(target, x, Rounding::nearest);
  if (std::isinf(value) && (std::isfinite(x.value) || x.side != 0 || !info(target).has_infinity)) {
    throw Error(all.describe(index) + " is too large for " + std::string(name(target)));
  }
  return value;
}

}  // namespace

Array::Array(std::string origin, Shape shape, std::shared_ptr<const detail::Elements> elements)
    : origin_(std::move(origin)), shape_(std::move(shape)), elements_(std::move(elements)) {}

std::optional<Format> Array::format() const { return elements_->type.format; }

std::optional<int> Array::integer_bits() const {
  if (!elements_->type.is_integer()) return std::nullopt;
  return static_cast<int>(8 * elements_->type.size);
}

bool Array::is_boolean() const {
  return elements_->type.kind == detail::ElementType::Kind::boolean;
}

bool Array::is_complex() const { return elements_->is_complex; }

bool Array::is_sparse() const { return elements_->listed && shape_.size() == 2; }

bool Array::fits_dense() const {
  return !elements_->listed || size() <= detail::most_elements_at_any_ratio ||
         (size() <= detail::most_elements_read &&
          size() / detail::highest_packing_ratio <= *elements_->listed);
}

Array::Entries Array::entries(Format target) const {
  const detail::DefaultEnvironment environment;
  if (!is_sparse()) throw Error(origin_ + ": this is no sparse matrix");
  Entries all{elements_->positions(), {}};
  all.values.reserve(all.positions.size());
  for (const std::size_t position : all.positions) {
    const detail::Nearest x = elements_->entry(all.values.size(), position);
    all.values.push_back(rounded_element(*elements_, position, x, target));
  }
  return all;
}

void Array::require_numbers() const {
  if (!fits_dense()) {
    throw Error(origin_ + ": the matrix is held dense here, unlike the a of a plain gemm or of " +
                "solve, so above " +
                detail::count_text(detail::most_elements_at_any_ratio, "element") +
                " it must list 1 in " + std::to_string(detail::highest_packing_ratio));
  }
  if (elements_->type.kind != detail::ElementType::Kind::bytes) return;
  throw Error(origin_ + ": it holds raw bytes; name their format, by adding " +
              (elements_->type.size == 1 ? ":e4m3 or :e5m2" : ":bf16 or :f16") + " to its name");
}

std::vector<double> Array::rounded_to(Format target) const {
  const detail::DefaultEnvironment environment;
  require_numbers();
  const bool keeps_infinity = info(target).has_infinity;
  if (format() && holds(target, *format()) && keeps_infinity) return elements_->doubles();
  std::vector<double> values(size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = rounded_element(*elements_, i, elements_->nearest(i), target);
  }
  return values;
}

std::vector<std::int64_t> Array::integers() const {
  const detail::DefaultEnvironment environment;
  require_numbers();
  std::vector<std::int64_t> values(size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::optional<std::int64_t> whole = elements_->whole(i);
    if (!whole) {
      const bool huge = std::fabs(elements_->nearest(i).value) >= 0x1p63;
      throw Error(elements_->describe(i) +
                  (huge ? " is too large for a 64-bit integer" : " is not a whole number"));
    }
    values[i] = *whole;
  }
  return values;
}

Array::Result Array::as_result() const {
  const detail::DefaultEnvironment environment;
  require_numbers();
  // As f32, its own rounding would count as the kernel's error.
  if (elements_->type.kind == detail::ElementType::Kind::e8m0) {
    throw Error(origin_ + ": " + std::string(elements_->type.name) +
                " can be an input but not a result, since rounding to it is not modelled");
  }
  const std::lock_guard lock(elements_->mutex);
  if (!elements_->known_result) elements_->known_result = elements_->result();
  return *elements_->known_result;
}

}  // namespace errbound
