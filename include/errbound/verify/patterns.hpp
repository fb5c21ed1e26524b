#pragma once

// The explanations that need no kernel: the result is the reference, moved or changed.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include <errbound/verify/evidence.hpp>
#include <errbound/verify/text.hpp>

namespace errbound::detail {

class Patterns {
 public:
  explicit Patterns(const Evidence& evidence) : evidence_(evidence), output_(evidence.output()) {}

  /// Those that fit.
  std::vector<std::string> describe() const {
    std::vector<std::string> lines;
    const std::string name = output_.name == "result" ? "the result" : output_.name;
    const auto add = [&](const std::optional<std::string>& line) {
      if (line) lines.push_back(name + *line);
    };
    add(unwritten());
    if (!lines.empty() && evidence_.bad().size() == evidence_.size()) return lines;
    add(transposed());
    add(shifted());
    add(scaled());
    add(offset());
    return lines;
  }

 private:
  using Line = std::optional<std::string>;

  /// A fitted constant needs this many different references to mean anything.
  static constexpr std::size_t several = 4;

  Prediction element(std::size_t index) const {
    return {evidence_.reference(index), evidence_.allowance(index)};
  }

  Line unwritten() const {
    const std::vector<std::size_t>& bad = evidence_.bad();
    if (bad.empty()) return std::nullopt;
    const Bits first = evidence_[bad.front()].value;
    for (const std::size_t index : bad) {
      const Bits own = evidence_[index].value;
      if (own.is_nan() != first.is_nan() || (!own.is_nan() && own.rank() != first.rank()))
        return {};
    }
    const bool is_zero = first.rank() == 0;
    if (!is_zero && first.is_finite() && !references_vary(bad)) return std::nullopt;
    double value = 0;
    first.store(value);
    const std::string count = std::to_string(bad.size());
    return ": " +
           (bad.size() == 1 ? "its bad element is " : "its " + count + " bad elements are all ") +
           number_text(value) + ", as if unwritten" +
           (is_zero             ? ""
            : first.is_finite() ? " or set to a constant"
                                : ", or from an overflow or a division by 0");
  }

  Line transposed() const {
    const Shape& shape = output_.shape;
    if (shape.size() < 2) return std::nullopt;
    const std::size_t rows = shape[shape.size() - 2];
    const std::size_t area = rows * shape.back();
    const Fit fit = evidence_.fit([&](std::size_t i) {
      const std::size_t within = i % area;
      return element(i - within + within % rows * shape.back() + within / rows);
    });
    return fit.explains() ? Line(" matches the transposed reference") : std::nullopt;
  }

  /// Element i has the value of element i + by. What comes in at the end of each `line` may be
  /// anything.
  bool is_shifted(std::ptrdiff_t by, std::size_t line) const {
    const auto length = static_cast<std::ptrdiff_t>(line);
    if (length < 2 * std::abs(by) || evidence_.size() < several) return false;
    const auto source = [&](std::size_t i) -> std::optional<Prediction> {
      const std::ptrdiff_t place = static_cast<std::ptrdiff_t>(i % line) + by;
      if (place < 0 || place >= length) return std::nullopt;
      return element(i - i % line + static_cast<std::size_t>(place));
    };
    const auto is_moved = [&](std::size_t i) { return source(i).has_value(); };
    return std::count_if(evidence_.bad().begin(), evidence_.bad().end(), is_moved) >= 2 &&
           evidence_.fit(source).explains();
  }

  Line shifted() const {
    const auto text = [](std::ptrdiff_t by, const std::string& unit) {
      return " matches the reference shifted by " +
             count_text(static_cast<std::size_t>(std::abs(by)), unit) +
             (by > 0 ? " toward the start" : " toward the end");
    };
    const Shape& shape = output_.shape;
    const std::size_t width = shape.empty() ? 1 : shape.back();
    for (const std::ptrdiff_t by : {1, -1, 2, -2, 3, -3, 4, -4}) {
      if (is_shifted(by, width)) return text(by, "element");
      if (shape.size() >= 2 &&
          is_shifted(by * static_cast<std::ptrdiff_t>(width), width * shape[shape.size() - 2])) {
        return text(by, "row");
      }
    }
    return std::nullopt;
  }

  bool references_vary(const std::vector<std::size_t>& indices) const {
    std::vector<double> found;
    for (const std::size_t index : indices) {
      if (!evidence_.reference(index).is_finite() || !evidence_.allowance(index).is_finite())
        continue;
      const double own = output_[index].reference;
      const double apart = 4 * evidence_.allowance(index).value();
      const auto is_near = [&](double other) { return std::fabs(own - other) <= apart; };
      if (std::none_of(found.begin(), found.end(), is_near)) found.push_back(own);
      if (found.size() == several) return true;
    }
    return false;
  }

  /// The c for which the errors are nearest to c times the references, or to c alone. Each element
  /// counts by how closely it tells.
  std::optional<double> fitted(bool by_reference) const {
    // Errors that are too large only as a whole leave few elements bad.
    std::vector<std::size_t> telling = evidence_.bad();
    if (telling.size() < several && evidence_.size() >= several * several) {
      telling.resize(evidence_.size());
      std::iota(telling.begin(), telling.end(), 0);
    }
    if (!references_vary(telling)) return std::nullopt;
    double least = 0;
    double weights = 0;
    double total = 0;
    for (std::size_t i = 0; i < evidence_.size(); ++i) {
      if (!evidence_.is_measurable(i)) continue;
      const double reference = output_[i].reference;
      const double got = evidence_[i].value.value();
      const double unit = by_reference ? reference : 1;
      if (Bits(unit).rank() == 0) continue;
      const double doubt =
          (evidence_.allowance(i).value() + info(output_.format).epsilon * std::fabs(got)) /
          std::fabs(unit);
      if (!Bits(doubt).is_finite() || Bits(doubt).rank() == 0) continue;
      if (Bits(least).rank() == 0) least = doubt;
      const double weight = least / doubt * (least / doubt);
      weights += weight;
      total += weight * (got - reference) / unit;
    }
    if (Bits(weights).rank() == 0 || !Bits(total / weights).is_finite()) return std::nullopt;
    return total / weights;
  }

  bool is_changed_by(double factor, double addend) const {
    const auto changed = [&](std::size_t i) {
      const Prediction own = element(i);
      if (!own.value.is_finite() || !own.allowance.is_finite()) return own;
      return Prediction{Bits(factor * own.value.value() + addend),
                        Bits(std::max(1.0, std::fabs(factor)) * own.allowance.value())};
    };
    return evidence_.fit(changed).explains();
  }

  Line scaled() const {
    const std::string text = " matches the reference times a constant factor, ";
    for (const double factor : {-1.0, 2.0, 0.5}) {
      if (is_changed_by(factor, 0)) return text + number_text(factor);
    }
    const std::optional<double> excess = fitted(true);
    if (!excess || !is_changed_by(1 + *excess, 0)) return std::nullopt;
    if (std::fabs(*excess) >= 0.01) return text + number_text(1 + *excess, 5);
    return text + (*excess < 0 ? "1 - " : "1 + ") + number_text(std::fabs(*excess), 3);
  }

  Line offset() const {
    const std::optional<double> addend = fitted(false);
    if (!addend || !is_changed_by(1, *addend)) return std::nullopt;
    return " matches the reference plus a constant offset, " + number_text(*addend, 3);
  }

  const Evidence& evidence_;
  const Output& output_;
};

}  // namespace errbound::detail
