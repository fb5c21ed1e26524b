#pragma once

#include <concepts>
#include <memory>

namespace errbound::detail {

/// This thread's V. It lies on the heap, since a library that is loaded late has room for only a
/// few hundred bytes of its threads' variables.
template <std::default_initializable V>
V& per_thread() {
  thread_local constinit V* known = nullptr;
  if (known == nullptr) [[unlikely]] {
    thread_local const std::unique_ptr<V> owned = std::make_unique<V>();
    known = owned.get();
  }
  return *known;
}

}  // namespace errbound::detail
