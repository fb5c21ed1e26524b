#include "number/meter.hpp"

#include <mutex>

#include <errbound/number/sum.hpp>

#include "number/setting.hpp"

namespace errbound::detail {
namespace {

std::mutex meter_mutex;
MeterReading meter_reading;

}  // namespace

void add_to_meter(Pass pass) {
  // Each thread counts by itself, and takes the lock only once for a batch.
  constexpr unsigned batch = 1024;
  thread_local unsigned counted = 0;
  if (++counted % batch != 0) return;
  const Setting* running = running_setting.load(std::memory_order_acquire);
  if (running == nullptr) return;
  if (running->declared.sums_as_trees) pass = Pass::order_advice;
  if (order_of_runs.load() != nullptr) pass = Pass::other_number_type;
  const std::lock_guard lock(meter_mutex);
  meter_reading.pass = pass;
  meter_reading.operations += batch;
  if (pass == Pass::proof) meter_reading.expected = 0;
}

void end_metered_pass() {
  const std::lock_guard lock(meter_mutex);
  const MeterReading ended = meter_reading;
  meter_reading = {Pass::none, 0, ended.pass == Pass::proof ? ended.operations : ended.expected,
                   ended.passes + 1};
}

MeterReading read_meter() {
  const std::lock_guard lock(meter_mutex);
  return meter_reading;
}

}  // namespace errbound::detail
