#include "tensor/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "number/host.hpp"
#include "number/running.hpp"
#include "tensor/block.hpp"

namespace errbound::detail::tuned {

bool uses_threads(std::size_t tasks) {
  return tasks > 1 && omp_get_max_threads() > 1 && omp_in_parallel() == 0;
}

void in_threads(std::size_t tasks, const std::function<Worker()>& make_worker) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  Analysis* const analysis = running_analysis();
  const auto work = [&] {
    const Joined joined(analysis);
    try {
      Worker worker;
      for (std::size_t task = next++; task < tasks; task = next++) {
        if (!worker) worker = make_worker();
        worker(task);
      }
    } catch (...) {
      next = tasks;
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  };
  if (uses_threads(tasks)) {
#pragma omp parallel
    in_default_modes(work);
  } else {
    in_default_modes(work);
  }
  if (failure) std::rethrow_exception(failure);
}

void in_shares(std::size_t size, std::size_t share,
               const std::function<void(std::size_t first, std::size_t end)>& work) {
  in_threads(parts_of(size, share), [&]() -> Worker {
    return [&](std::size_t task) { work(task * share, std::min((task + 1) * share, size)); };
  });
}

}  // namespace errbound::detail::tuned
