// Replays a capture on the CPU device, to learn what memory its kernel touches.
#pragma once

#include <algorithm>

#include "runtime/harness/capture/capture.hpp"

namespace ptxlab::jit {

/// From the first byte to the end of the last, as offsets in a region.
struct Hull {
  std::uint64_t first = UINT64_MAX;
  std::uint64_t end = 0;

  [[nodiscard]] bool empty() const { return end <= first; }
  void add(std::uint64_t from, std::uint64_t to) {
    first = std::min(first, from);
    end = std::max(end, to);
  }
};

/// A region is cut at its start, and wherever an argument points. Each piece has a hull.
struct Pieces {
  std::vector<std::uint64_t> cuts;
  std::vector<Hull> hulls;

  Hull& at(std::uint64_t offset) {
    return hulls[std::ranges::upper_bound(cuts, offset) - cuts.begin() - 1];
  }
};

struct Footprint {
  enum class Outcome : std::uint8_t { done, strayed, unknown };

  Outcome outcome = Outcome::done;
  std::string reason;           ///< Unless it is done.
  std::vector<Pieces> regions;  ///< What it touched.
  std::string results;          ///< A digest of the bytes that it changed, wherever they lie.
};

Footprint footprint_of(const std::shared_ptr<const capture::Capture>& capture);

}  // namespace ptxlab::jit
