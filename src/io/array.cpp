#include <errbound/io/array.hpp>

#include <cmath>
#include <utility>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

#include "io/elements.hpp"

namespace errbound {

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

void Array::require_numbers() const {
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
    const detail::Nearest x = elements_->nearest(i);
    values[i] = detail::round_to(target, x, Rounding::nearest);
    if (std::isinf(values[i]) && (std::isfinite(x.value) || x.side != 0 || !keeps_infinity)) {
      throw Error(elements_->describe(i) + " is too large for " + std::string(name(target)));
    }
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
