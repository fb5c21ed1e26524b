// conv, rmsnorm, axes, boolean masks and layouts, against plain float loops.

#include <cmath>
#include <string>
#include <vector>

#include "cli/program.hpp"

namespace errbound::test::axes {
namespace {

using Floats = std::vector<float>;

Floats waves(std::size_t size, float step) {
  Floats values;
  for (std::size_t i = 0; i < size; ++i)
    values.push_back(std::sin(step * static_cast<float>(i * i)));
  return values;
}

/// In the layout [seq, heads, d], with 3 heads and d = 4. Key 1 may be hidden.
Floats attended(const Floats& q, const Floats& k, const Floats& v, bool hides) {
  Floats result(q.size());
  for (std::size_t i = 0; i < q.size(); ++i) {
    const std::size_t row = i - i % 4;
    float total = 0;
    for (std::size_t key = row % 12; key < k.size(); key += 12) {
      if (hides && key / 12 == 1) continue;
      float score = 0;
      for (std::size_t j = 0; j < 4; ++j) score += q[row + j] * k[key + j];
      total += std::exp(score / 2);
      result[i] += std::exp(score / 2) * v[key + i % 4];
    }
    result[i] /= total;
  }
  return result;
}

void write_bools(const Workplace& place, const std::string& name, const std::vector<char>& values) {
  const std::string header = "{'descr': '|b1', 'fortran_order': False, 'shape': (" +
                             std::to_string(values.size()) + ",)}\n";
  place.write(name, std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' +
                        header + std::string(values.begin(), values.end()));
}

}  // namespace

TEST_CASE("conv takes PyTorch's parameters") {
  const Workplace place;
  const Floats x = waves(40, 0.7F);
  const Floats w = waves(18, 0.3F);
  Floats y(24);
  for (int i = 0; i < 24; ++i) {
    y[i] = i < 12 ? 0.5F : -2;
    for (int tap = 0; tap < 9; ++tap) {
      const int row = i / 4 % 3 * 2 + tap / 3 - 1;
      const int column = i % 4 + tap % 3 - 1;
      if (row < 0 || row > 4 || column < 0 || column > 3) continue;
      y[i] += w[i / 12 * 9 + tap] * x[i / 12 * 20 + row * 4 + column];
    }
  }
  place.write_npy("x.npy", x, {1, 2, 5, 4});
  place.write_npy("w.npy", w, {2, 1, 3, 3});
  place.write_npy("y.npy", y, {1, 2, 3, 4});
  place.write("bias.txt", "0.5 -2");
  const std::string conv = "conv x=x.npy w=w.npy --result y.npy padding=1 ";
  CHECK(place.verdict(conv + "groups=2 stride=2,1 bias=bias.txt") == "pass");
  CHECK(place.verdict(conv + "groups=2 stride=2,1 bias=0.5") == "fail");
  place.check_refused("verify " + conv, "have channels that do not fit, with groups=1");
  place.check_refused("verify " + conv + "stride=2,", "stride: '2,' lacks a number");
  place.check_refused("verify " + conv + "groups=2 dilation=1,1,1", "the dilation has 3 values");
}

TEST_CASE("rows lie along any axis") {
  const Workplace place;
  const Floats x = waves(30, 0.9F);
  Floats sums(5);
  Floats squares(5);
  Floats exponentials(5);
  Floats scan;
  for (std::size_t i = 0; i < x.size(); ++i) {
    scan.push_back(sums[i % 5] += x[i]);
    squares[i % 5] += x[i] * x[i];
    exponentials[i % 5] += std::exp(x[i]);
  }
  const auto write = [&](const std::string& name, const auto& element) {
    Floats all;
    for (std::size_t i = 0; i < x.size(); ++i) all.push_back(element(x[i], i % 5));
    place.write_npy(name, all, {6, 5});
  };
  const auto centred = [&](float value, std::size_t c, float count) {
    return (value - sums[c] / 6) / std::sqrt((squares[c] - sums[c] * sums[c] / 6) / count + 0.5F);
  };
  place.write_npy("x.npy", x, {6, 5});
  place.write_npy("sum.npy", sums, {5});
  place.write_npy("scan.npy", scan, {6, 5});
  write("soft.npy", [&](float value, std::size_t c) { return std::exp(value) / exponentials[c]; });
  write("rms.npy",
        [&](float value, std::size_t c) { return 3 * value / std::sqrt(squares[c] / 6 + 0.5F); });
  write("bare.npy", [&](float value, std::size_t c) { return value / std::sqrt(squares[c] / 6); });
  write("layer.npy", [&](float value, std::size_t c) { return centred(value, c, 6); });
  write("short.npy", [&](float value, std::size_t c) { return centred(value, c, 5); });
  CHECK(place.verdict("sum x=x.npy axis=0 --result sum.npy") == "pass");
  CHECK(place.verdict("scan x=x.npy axis=-2 --result scan.npy") == "pass");
  CHECK(place.verdict("softmax x=x.npy axis=0 --result soft.npy") == "pass");
  CHECK(place.verdict("softmax x=x.npy --result soft.npy") == "fail");
  const std::string norm = "norm x=x.npy eps=0.5 axis=0 --result ";
  CHECK(place.verdict("rms" + norm + "rms.npy gamma=3") == "pass");
  CHECK(place.verdict("layer" + norm + "layer.npy online=0") == "pass");
  check_has(place.diagnosis("rms" + norm + "bare.npy"), "a formula without eps");
  check_has(place.diagnosis("layer" + norm + "short.npy"), "a variance over n - 1");
  place.check_refused("verify sum x=x.npy axis=2 --result 0", "so it has no axis 2");
}

TEST_CASE("softmax takes a boolean mask") {
  const Workplace place;
  place.write("x.txt", "1 9 1");
  place.write_npy("y.npy", Floats{0.5, 0, 0.5}, {3});
  write_bools(place, "mask.npy", {1, 0, 1});
  CHECK(place.verdict("softmax x=x.txt mask=mask.npy --result y.npy") == "pass");
  place.check_refused("verify softmax x=x.txt mask=x.txt --result y.npy", "an array of bool");
}

TEST_CASE("attention takes a layout and a boolean mask, and names the other layout") {
  const Workplace place;
  const Floats k = waves(60, 0.3F);
  const Floats v = waves(60, 0.5F);
  place.write_npy("k.npy", k, {1, 5, 3, 4});
  place.write_npy("v.npy", v, {1, 5, 3, 4});
  write_bools(place, "mask.npy", {1, 0, 1, 1, 1});
  const std::string attention = "attention q=q.npy k=k.npy v=v.npy --result ";
  // In the other layout these give a result of another shape, are refused, and give other values.
  for (const std::size_t queries : {1, 2, 5}) {
    const Floats q = waves(queries * 12, 0.7F);
    place.write_npy("q.npy", q, {1, queries, 3, 4});
    place.write_npy("y.npy", attended(q, k, v, false), {1, queries, 3, 4});
    place.write_npy("masked.npy", attended(q, k, v, true), {1, queries, 3, 4});
    CHECK(place.verdict(attention + "y.npy layout=bshd") == "pass");
    CHECK(place.verdict(attention + "masked.npy layout=bshd mask=mask.npy") == "pass");
    if (queries < 5) place.check_refused("verify " + attention + "y.npy", "declare layout=bshd");
  }
  check_has(place.diagnosis(attention + "y.npy"), "matches the layout [batch, seq, heads, d]");
  place.write_npy("y.npy", k, {1, 3, 5, 4});
  place.check_refused("verify " + attention + "y.npy layout=bshd", "heads and seq are swapped");
  const Floats square = waves(36, 0.7F);
  const Floats right = attended(square, k, v, false);
  Floats swapped;
  for (std::size_t i = 0; i < 36; ++i)
    swapped.push_back(right[i / 4 % 3 * 12 + i / 12 * 4 + i % 4]);
  place.write_npy("q.npy", square, {1, 3, 3, 4});
  place.write_npy("y.npy", swapped, {1, 3, 3, 4});
  check_has(place.diagnosis(attention + "y.npy layout=bshd"), "heads and seq are swapped");
  place.check_refused("verify " + attention + "y.npy layout=sbhd", "choose from bhsd, bshd");
}

}  // namespace errbound::test::axes
