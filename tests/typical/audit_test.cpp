#include <algorithm>

#include "typical/kernels.hpp"

namespace errbound::test {
namespace {

const PlantedBug& bug_in(const Audit& audit, const std::string& start) {
  const auto found = std::find_if(audit.bugs.begin(), audit.bugs.end(), [&](const PlantedBug& bug) {
    return bug.name.starts_with(start);
  });
  REQUIRE(found != audit.bugs.end());
  return *found;
}

}  // namespace

TEST_CASE("an audit tells whether a tolerance raises false alarms, and what it lets through") {
  const std::size_t k = 2048;
  const auto a = uniform<float>(3 * k, -1, 1, 1);
  const auto b = uniform<float>(3 * k, -1, 1, 2);
  const auto audit_of = [&](double atol) {
    return audit<float>({}, {0, atol}, looped_gemm, a, b, k);
  };
  const Tolerance tolerance = analyze<float>({}, looped_gemm, a, b, k);
  const std::vector<float> real = float_gemm(a, b, k);
  const Report report = check(tolerance, real);
  double error = 0;
  for (std::size_t i = 0; i < real.size(); ++i) {
    error = std::max(error, std::fabs(real[i] - tolerance.outputs[0][i].reference));
  }

  // The audit's right run is this machine's plain loop.
  const Audit tight = audit_of(0.99 * error);
  CHECK(tight.false_alarms == FalseAlarms::shown);
  CHECK(tight.rejected == 1);
  CHECK(audit_of(1.01 * error).false_alarms == FalseAlarms::possible);
  CHECK(audit_of(0.99 * report.max_tolerance).false_alarms == FalseAlarms::unlikely);

  const Audit loose = audit_of(1.01 * report.max_tolerance);
  CHECK(loose.false_alarms == FalseAlarms::impossible);
  CHECK(bug_in(loose, "tf32 operands").let_through);
  CHECK(bug_in(loose, "tf32 operands").verdict == Verdict::suspect);
  CHECK_FALSE(bug_in(tight, "tf32 operands").let_through);
  CHECK_FALSE(bug_in(loose, "all zeros").let_through);
  check_has(to_string(loose), "false alarms are impossible");
  check_has(error_of([&] { audit_of(-1); }), "0 or more");
}

}  // namespace errbound::test
