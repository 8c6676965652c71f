// The patterns in the addresses of a warp's access.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "runtime/events/events.hpp"
#include "runtime/events/lanes.hpp"

namespace ptxlab::instruments {

/// Half a warp's part in an access. Each half has its own pattern, since blocks are often 16
/// threads wide.
struct HalfAccess {
  enum class Pattern : std::uint8_t { scattered, contiguous, broadcast };

  cpu::Mask lanes = 0;  ///< As the warp numbers them.
  Pattern pattern = Pattern::scattered;
  /// If it is contiguous, where the half's lane 0 would be; if a broadcast, the one address.
  std::uint64_t address = 0;

  /// Of a broadcast, two lanes stand for any number.
  [[nodiscard]] cpu::Mask distinct() const {
    return pattern == Pattern::broadcast ? (lanes & (0 - lanes)) | std::bit_floor(lanes) : lanes;
  }
};

using Halves = std::array<HalfAccess, 2>;

Halves halves_of(const cpu::AccessEvent& event, cpu::Mask lanes);

}  // namespace ptxlab::instruments
