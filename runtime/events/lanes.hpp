// Rows of 32 lanes, and masks over them.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ptxlab::cpu {

inline constexpr unsigned warp_size = 32;

using Mask = std::uint32_t;
inline constexpr Mask all_lanes = UINT32_MAX;

template <class T>
using Row = std::array<T, warp_size>;
using Row32 = Row<std::uint32_t>;
using Row64 = Row<std::uint64_t>;

constexpr Mask lane_bit(unsigned lane) { return Mask{1} << lane; }
constexpr bool has_lane(Mask lanes, unsigned lane) { return ((lanes >> lane) & 1U) != 0; }
constexpr unsigned first_lane(Mask lanes) { return std::countr_zero(lanes); }

inline constexpr unsigned half_warp = warp_size / 2;
constexpr Mask half_lanes(unsigned half) { return 0xffffU << (half * half_warp); }

/// Masks meet rows through this table: a compiler vectorises that better than a shift by the lane.
template <class C>
inline constexpr Row<C> lane_bits = [] {
  Row<C> bits{};
  for (unsigned lane = 0; lane < warp_size; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

/// The lanes of a mask, rising: `for (unsigned lane : Lanes{mask})`.
struct Lanes {
  Mask rest = 0;

  [[nodiscard]] Lanes begin() const { return *this; }
  [[nodiscard]] static Lanes end() { return {}; }
  unsigned operator*() const { return first_lane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const Lanes&) const = default;
};

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// Bytes that start on a cache line. Growing keeps them, and adds zeros.
class AlignedBytes {
 public:
  void grow_to(std::size_t bytes) {
    if (bytes > size()) lines_.resize(round_up(bytes, sizeof(Line)) / sizeof(Line));
  }
  [[nodiscard]] std::size_t size() const { return lines_.size() * sizeof(Line); }
  std::byte* data() { return reinterpret_cast<std::byte*>(lines_.data()); }
  [[nodiscard]] const std::byte* data() const {
    return reinterpret_cast<const std::byte*>(lines_.data());
  }

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Line> lines_;
};

}  // namespace ptxlab::cpu
