#include "runtime/instruments/check/lane_addresses.hpp"

#include <bit>

#include "ptx/support/vector_isa.hpp"

namespace ptxlab::instruments {
namespace {

using cpu::half_warp;
using cpu::lane_bits;

constexpr std::uint64_t ones_if(bool condition) { return condition ? UINT64_MAX : 0; }

constexpr auto places_in_half = [] {
  std::array<std::uint64_t, half_warp> places{};
  for (unsigned place = 0; place < half_warp; ++place) places[place] = place;
  return places;
}();

void find_halves(const std::uint64_t* addresses, cpu::Mask lanes, std::uint64_t shift,
                 Halves* halves) {
  for (unsigned half = 0; half < 2; ++half, addresses += half_warp) {
    const cpu::Mask own = (lanes & cpu::half_lanes(half)) >> half * half_warp;
    if (own == 0) continue;
    const std::uint64_t leader = addresses[cpu::first_lane(own)];
    const std::uint64_t start = leader - (std::uint64_t{cpu::first_lane(own)} << shift);
    // The lanes that are out of line, and above them those that differ from the leader.
    std::uint64_t found = 0;
    for (unsigned i = 0; i < half_warp; ++i) {
      const std::uint64_t bit = lane_bits<std::uint64_t>[i];
      found |= (bit & ones_if(addresses[i] != start + (places_in_half[i] << shift))) |
               (bit << half_warp & ones_if(addresses[i] != leader));
    }
    using enum HalfAccess::Pattern;
    const auto pattern = (found >> half_warp & own) == 0 ? broadcast
                         : (found & own) == 0            ? contiguous
                                                         : scattered;
    (*halves)[half] = {own << half * half_warp, pattern, pattern == contiguous ? start : leader};
  }
}

}  // namespace

Halves halves_of(const cpu::AccessEvent& event, cpu::Mask lanes) {
  static const auto find = for_host<find_halves>();
  Halves halves;
  find(event.addresses, lanes, std::countr_zero(event.bytes), &halves);
  return halves;
}

}  // namespace ptxlab::instruments
