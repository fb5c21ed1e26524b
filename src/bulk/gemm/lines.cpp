#include "bulk/gemm/lines.hpp"

#include <cmath>

namespace errbound::bulk::gemm {

Lines::Lines(Numbers values, std::size_t length, std::size_t abreast)
    : values_(values),
      length_(length),
      abreast_(abreast),
      lines_(std::visit([](auto all) { return all.size(); }, values) / length) {
  for_each([lines = lines_.data()](std::size_t index, std::size_t position, std::size_t, double x) {
    Line& line = lines[index];
    const double size = std::fabs(x);
    const bool counts = size != 0;
    line.largest = std::max(line.largest, size);
    line.smallest = std::min(line.smallest, counts ? size : detail::infinity);
    line.total += size;
    line.fractions |= std::bit_cast<std::uint64_t>(x);
    line.nonzeros += counts ? 1 : 0;
    const std::int32_t grain = counts ? grain_of(x) : line.grain;
    if (grain < line.grain) {
      line.grain = grain;
      line.finest = static_cast<std::uint32_t>(position);
    }
  });
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    Line& line = lines_[i];
    line.first = (i - i % abreast) * length + i % abreast;
    if (std::isnan(line.total)) line.largest = line.total;
  }
}

bool Lines::has_zeros() const {
  return std::any_of(lines_.begin(), lines_.end(),
                     [this](const Line& line) { return line.nonzeros < length_; });
}

std::vector<std::uint64_t> Lines::patterns() const {
  const std::size_t words = pattern_words();
  std::vector<std::uint64_t> all(count() * words);
  for_each([&all, words](std::size_t line, std::size_t position, std::size_t, double x) {
    all[line * words + position / 64] |= static_cast<std::uint64_t>(x != 0) << position % 64;
  });
  return all;
}

}  // namespace errbound::bulk::gemm
