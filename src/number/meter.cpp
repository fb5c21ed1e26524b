#include "number/meter.hpp"

#include <algorithm>
#include <mutex>

#include "number/setting.hpp"

namespace errbound::detail {
namespace {

std::mutex meter_mutex;
MeterReading meter_reading;
/// Of the proofs since the last other pass. An iteration tries several, and some stop early.
std::uint64_t longest_proof = 0;

}  // namespace

void add_to_meter(Pass pass) {
  // Each thread counts by itself, and takes the lock only once for a batch.
  constexpr unsigned batch = 1024;
  thread_local unsigned counted = 0;
  if (++counted % batch != 0) return;
  const Analysis* analysis = running_analysis();
  if (analysis == nullptr) return;
  if (analysis->setting.declared.sums_as_trees) pass = Pass::order_advice;
  if (analysis->plain_sums_follow_order) pass = Pass::other_number_type;
  const std::lock_guard lock(meter_mutex);
  meter_reading.pass = pass;
  meter_reading.operations += batch;
  if (pass == Pass::proof) meter_reading.expected = 0;
}

void end_metered_pass() {
  const std::lock_guard lock(meter_mutex);
  if (meter_reading.pass == Pass::proof) {
    meter_reading.expected = longest_proof = std::max(longest_proof, meter_reading.operations);
  } else if (meter_reading.pass != Pass::none) {
    longest_proof = 0;
  }
  meter_reading = {Pass::none, 0, meter_reading.expected, meter_reading.passes + 1};
}

void discard_metered_pass() {
  const std::lock_guard lock(meter_mutex);
  meter_reading = {Pass::none, 0, 0, meter_reading.passes};
}

MeterReading read_meter() {
  const std::lock_guard lock(meter_mutex);
  return meter_reading;
}

}  // namespace errbound::detail
