// The form of the special function unit's tables.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace ptxlab::cpu::sfu {

/// A segment's value is start * 2^9 + bias + slope * offset + curvature * square(offset).
template <std::size_t Segments>
struct Table {
  int slope;      ///< The sign of every slope,
  int curvature;  ///< and of every curvature.
  std::uint32_t bias;
  std::array<std::uint32_t, Segments> starts;
  /// The magnitudes of the slope, in the upper 17 bits, and of the curvature, in the lower 15.
  std::array<std::uint32_t, Segments> factors;
};

/// A table of 64 or 128 segments, and how the bits of an argument index it.
struct TableView {
  int slope;
  int curvature;
  std::uint32_t bias;
  std::span<const std::uint32_t> starts;
  std::span<const std::uint32_t> factors;
  unsigned offset_bits;  ///< The lowest. Those above them give the segment,
  std::uint32_t flip;    ///< with these inverted.
};

/// The segments of `tanh` between two powers of two. Their values count units of 2^-`precision`.
struct Binade {
  unsigned log_segments;
  unsigned precision;
};

/// From 2^-8, below which the result is the argument, to 2^3, from where it is 1.
inline constexpr std::array<Binade, 11> tanh_layout = {{{0, 39},
                                                        {0, 38},
                                                        {0, 37},
                                                        {1, 38},
                                                        {1, 37},
                                                        {2, 37},
                                                        {2, 37},
                                                        {2, 37},
                                                        {3, 37},
                                                        {4, 39},
                                                        {3, 37}}};

/// The same in words: the unit as a float, plus 256 times the bits of the argument that are
/// ignored, plus the first segment.
inline constexpr auto tanh_binades = [] {
  std::array<std::uint32_t, tanh_layout.size()> words{};
  std::uint32_t first = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto [log_segments, precision] = tanh_layout[i];
    words[i] = (127 - precision) << 23 | (6 - log_segments) << 8 | first;
    first += 1U << log_segments;
  }
  return words;
}();

}  // namespace ptxlab::cpu::sfu
