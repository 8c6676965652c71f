#pragma once

#include <array>
#include <bit>

#include "ptx/support/vector_isa.hpp"
#include "ptxlab/access_cost.hpp"
#include "runtime/events/events.hpp"
#include "runtime/events/lanes.hpp"

namespace ptxlab::instruments {

/// An instruction's requests mostly repeat a pattern at a new base, so their cost is seldom new.
class LanePattern {
 public:
  /// Whether the event is the last one, moved by a multiple of `period` bytes.
  bool repeats(const cpu::AccessEvent& event, std::uint64_t period) {
    bool is_same = false;
    for_host<replace>()(this, &event, period, &is_same);
    return is_same;
  }

 private:
  static void replace(LanePattern* __restrict last, const cpu::AccessEvent* event,
                      std::uint64_t period, bool* is_same) {
    const std::uint64_t* __restrict addresses = event->addresses;
    const std::uint64_t lanes = event->lanes;
    const std::uint64_t base = addresses[std::countr_zero(lanes)];
    const std::uint64_t phase = base & (period - 1);
    std::uint64_t differing = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const std::uint64_t kept =
          (lanes & cpu::lane_bits<std::uint64_t>[lane]) != 0 ? UINT64_MAX : 0;
      const std::uint64_t offset = (addresses[lane] - base) & kept;
      differing |= offset ^ last->offsets_[lane];
      last->offsets_[lane] = offset;
    }
    *is_same = differing == 0 && last->phase_ == phase && last->lanes_ == lanes;
    last->phase_ = phase;
    last->lanes_ = lanes;
  }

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
