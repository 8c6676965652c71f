// The interpreter's check of a whole warp's access at once.
#pragma once

#include "runtime/cpu/isa/lanewise.hpp"
#include "runtime/cpu/state/access.hpp"

namespace ptxlab::cpu {

/// A warp's addresses as offsets into one range, once all are known to be legal. Each half of the
/// warp has its own pattern, since blocks are often 16 threads wide.
class Footprint {
 public:
  /// `A` is the type of an address. False if the lanes do not share a range, or if one is out of
  /// bounds or misaligned.
  template <class A>
  bool resolve(const Op& op, Warp& warp, AccessKind kind, Mask lanes) {
    if (op.access.space == ir::Space::local) return false;
    const A* addresses = warp.row<A>(op.in[0]);
    const A leader = addresses[first_lane(lanes)] + op.offset;
    Range range =
        op.access.space == ir::Space::shared ? warp.shared : warp.cached_ranges[op.access.cache];
    if (leader - range.begin >= range.size) range = range_around(op, warp, kind, leader);
    if (leader - range.begin >= range.size || (sizeof(A) == 4 && range.begin > UINT32_MAX))
      return false;

    // Offsets have 31 bits, so only the part of a huge range around the first lane is used.
    const u64 unused = (leader - range.begin) >> 30 << 30;
    const A shift = op.offset - range.begin - unused;
    const u32 last = std::min<u64>(range.size - unused - 1, INT32_MAX);
    const u32 bytes = op.access.bytes();
    const unsigned log_bytes = std::countr_zero(bytes);
    host = range.host + unused;

    flags_ = 0;
    alignas(64) Row32 firsts;
    alignas(64) Row32 starts;
    for (unsigned half = 0; half < 2; ++half) {
      const Mask own = lanes & half_lanes(half);
      const unsigned lane = first_lane(own != 0 ? own : lanes);
      first[half] = addresses[lane] + shift;
      skipped[half] = lane % half_warp;
      const u32 start = first[half] - skipped[half] * bytes;
      if (start > last || last - start < (half_warp - 1) * bytes) flags_ |= scattered << half;
      std::fill_n(&firsts[half * half_warp], half_warp, first[half]);
      std::fill_n(&starts[half * half_warp], half_warp, start);
    }
    u32 found = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const u64 wide = static_cast<A>(addresses[lane] + shift);
      const u32 offset = wide;
      const u32 active = spread<u32>(lanes, lane);
      const u32 bad = static_cast<u32>(wide >> 32) | (offset & (bytes - 1)) |
                      ((offset | (last - offset)) >> 31);
      const u32 expected = starts[lane] + (table.place[lane] << log_bytes);
      found |= active & ((ones_if_any(bad) & illegal) |
                         (ones_if_any(offset ^ expected) & table.scattered[lane]) |
                         (ones_if_any(offset ^ firsts[lane]) & table.differing[lane]));
      offsets[lane] = firsts[lane] ^ ((firsts[lane] ^ offset) & active);
    }
    flags_ |= found;
    return (flags_ & illegal) == 0;
  }

  [[nodiscard]] bool is_broadcast(unsigned half) const { return (flags_ & differing << half) == 0; }
  /// Its inactive lanes would be in bounds too.
  [[nodiscard]] bool is_contiguous(unsigned half) const {
    return (flags_ & scattered << half) == 0;
  }

  alignas(64) Row32 offsets;  ///< Inactive lanes get a harmless one, so that loads need no mask.
  std::byte* host;
  std::array<u32, 2> first;    ///< The offset of each half's first active lane,
  std::array<u32, 2> skipped;  ///< and how many lanes come before it.

 private:
  static constexpr u32 scattered = 1;
  static constexpr u32 differing = 4;
  static constexpr u32 illegal = 16;

  /// Without a comparison, which a compiler might turn into a branch.
  static u32 ones_if_any(u32 bits) { return static_cast<s32>(bits | (0 - bits)) >> 31; }

  struct Table {
    Row32 place;
    Row32 scattered;
    Row32 differing;
  };
  static constexpr Table table = [] {
    Table rows{};
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      rows.place[lane] = lane % half_warp;
      rows.scattered[lane] = scattered << lane / half_warp;
      rows.differing[lane] = differing << lane / half_warp;
    }
    return rows;
  }();

  u32 flags_;
};

}  // namespace ptxlab::cpu
