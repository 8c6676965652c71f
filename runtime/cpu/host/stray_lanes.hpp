// Holds a warp's addresses against one range, with the host's vector instructions.
#pragma once

#include <cstdint>

#include "ptx/support/vector_isa.hpp"
#include "runtime/events/lanes.hpp"

namespace ptxlab::cpu {
namespace detail {

template <class A>
void find_strays(const A* bases, A offset, A low_bits, A first, A last, Mask* strays) {
  A found = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const A address = bases[lane] + offset;
    const A bad = (address - first > last ? ~A{0} : 0) | ((address & low_bits) != 0 ? ~A{0} : 0);
    found |= lane_bits<A>[lane] & bad;
  }
  *strays = found;
}

}  // namespace detail

/// The lanes, active or not, whose base plus `offset` is no multiple of `bytes`, or is not from
/// `first` to `first + last`.
template <class A>
Mask stray_lanes(const A* bases, std::int64_t offset, unsigned bytes, std::uint64_t first,
                 std::uint64_t last) {
  static const auto find = for_host<detail::find_strays<A>>();
  Mask strays = 0;
  find(bases, offset, bytes - 1, first, last, &strays);
  return strays;
}

}  // namespace ptxlab::cpu
