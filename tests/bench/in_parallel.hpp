// Spreads a reference loop over all cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace ptxlab::bench {

/// Calls `body(0)` to `body(count - 1)`. The threads end with it, so none spins while a peer runs.
template <class Body>
void in_parallel(int count, const Body& body) {
  const int threads = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  const int share = std::max(count / (16 * threads), 1);
  std::atomic<int> next = 0;
  const auto work = [&] {
    const Body own = body;
    for (int first = 0; (first = next.fetch_add(share)) < count;) {
      for (int i = first, end = std::min(first + share, count); i < end; ++i) own(i);
    }
  };
  std::vector<std::jthread> helpers;
  for (int i = 1; i < threads; ++i) helpers.emplace_back(work);
  work();
}

}  // namespace ptxlab::bench
