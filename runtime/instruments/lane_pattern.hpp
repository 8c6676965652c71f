#pragma once

#include <array>
#include <bit>

#include "ptxlab/access_cost.hpp"
#include "runtime/events/events.hpp"

namespace ptxlab::instruments {

/// An instruction's requests mostly repeat a pattern at a new base, so their cost is seldom new.
class LanePattern {
 public:
  /// Whether the event is the last one, moved by a multiple of `period` bytes.
  bool repeats(const cpu::AccessEvent& event, std::uint64_t period) {
    const std::uint64_t* __restrict addresses = event.addresses;
    const std::uint64_t base = addresses[std::countr_zero(event.lanes)];
    const std::uint64_t phase = base & (period - 1);
    std::uint64_t differing = (phase_ ^ phase) | (lanes_ ^ event.lanes);
    if (event.lanes == UINT32_MAX) {
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        differing |= (addresses[lane] - base) ^ offsets_[lane];
      }
    } else {
      for (std::uint32_t rest = event.lanes; rest != 0; rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        differing |= (addresses[lane] - base) ^ offsets_[lane];
      }
    }
    if (differing == 0) return true;
    for (unsigned lane = 0; lane < warp_size; ++lane) offsets_[lane] = addresses[lane] - base;
    phase_ = phase;
    lanes_ = event.lanes;
    return false;
  }

 private:
  std::array<std::uint64_t, warp_size> offsets_{};
  std::uint64_t phase_ = 0;
  std::uint32_t lanes_ = 0;
};

/// The wavefronts of a shared access of `bytes` that takes in what each lane asked for.
inline SharedCost count_widened(LaneAddresses addresses, std::uint32_t lanes, std::uint32_t bytes,
                                bool is_load) {
  std::array<std::uint64_t, warp_size> aligned{};
  for (unsigned lane = 0; lane < warp_size; ++lane)
    aligned[lane] = addresses[lane] & -std::uint64_t{bytes};
  return count_wavefronts(aligned, lanes, bytes, is_load);
}

}  // namespace ptxlab::instruments
