#pragma once

#include <cstddef>
#include <functional>

namespace errbound::detail::tuned {

using Worker = std::function<void(std::size_t)>;

/// Whether `in_threads` would use more than the calling thread.
bool uses_threads(std::size_t tasks);

/// Each thread makes one worker, which takes tasks in rising order: in the running analysis, and in
/// the default modes. Only the outermost call with several tasks has threads. The first exception
/// is thrown on.
void in_threads(std::size_t tasks, const std::function<Worker()>& make_worker);

/// The same for the shares of a range, if the threads need nothing of their own.
void in_shares(std::size_t size, std::size_t share,
               const std::function<void(std::size_t first, std::size_t end)>& work);

}  // namespace errbound::detail::tuned
