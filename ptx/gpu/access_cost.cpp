// A profile counts these for most requests of a kernel that gathers, so they compare every pair of
// lanes in loops that vectorise, which is several times quicker than sorting.
#include "ptxlab/access_cost.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "ptx/support/vector_isa.hpp"

namespace ptxlab {
namespace {

template <class T>
using PerLane = std::array<T, warp_size>;

/// All ones in each lane up to the row's own.
template <class T>
constexpr auto up_to_lane = [] {
  PerLane<PerLane<T>> rows{};
  for (std::uint32_t lane = 0; lane < warp_size; ++lane)
    std::fill_n(rows[lane].begin(), lane + 1, std::numeric_limits<T>::max());
  return rows;
}();

constexpr auto mask_bits_of_lanes = [] {
  PerLane<std::uint64_t> bits{};
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) bits[lane] = std::uint64_t{1} << lane;
  return bits;
}();

/// For each lane, the least XOR of its value with a lower lane's. That is at least 2^k if no lower
/// lane is in the same aligned run of 2^k values.
template <class T>
PerLane<T> novelty(const PerLane<T>& values) {
  PerLane<T> least = up_to_lane<T>.back();
  constexpr std::uint32_t half = warp_size / 2;
#pragma GCC unroll 2
  for (std::uint32_t first = 0; first < warp_size; first += half) {
    for (std::uint32_t lower = 0; lower < first + half; lower += 4) {
      for (std::uint32_t lane = first; lane < first + half; ++lane) {
        const auto to = [&](std::uint32_t other) -> T {
          return (values[lane] ^ values[other]) | up_to_lane<T>[other][lane];
        };
        const auto lesser = [](T a, T b) { return a < b ? a : b; };
        least[lane] = lesser(least[lane], lesser(lesser(to(lower), to(lower + 1)),
                                                 lesser(to(lower + 2), to(lower + 3))));
      }
    }
  }
  return least;
}

/// Calls `count` with the addresses, in 32 bits where they are near enough to each other. They move
/// by whole lines, and the lanes outside `mask` get the first active lane's.
template <class Count>
void with_active(LaneAddresses addresses, std::uint32_t mask, Count&& count) {
  const std::uint64_t first = addresses[std::countr_zero(mask)];
  const std::uint64_t origin = first / line_bytes * line_bytes - (std::uint64_t{1} << 31);
  PerLane<std::uint64_t> wide;
  std::uint64_t all = 0;
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
    const std::uint64_t own = addresses[lane];
    all |= wide[lane] = ((mask & mask_bits_of_lanes[lane]) != 0 ? own : first) - origin;
  }
  if (all > UINT32_MAX) return count(wide);
  PerLane<std::uint32_t> narrow;
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) narrow[lane] = wide[lane];
  count(narrow);
}

void find_sectors(LaneAddresses addresses, std::uint32_t mask, std::uint32_t bytes,
                  GlobalCost* cost) {
  with_active(addresses, mask, [&](const auto& values) {
    const auto distances = novelty(values);
    const auto runs_of = [&](std::uint32_t size) {
      std::uint32_t runs = 0;
      for (const auto distance : distances) runs += distance >= size ? 1 : 0;
      return runs;
    };
    *cost = {runs_of(sector_bytes), runs_of(line_bytes),
             (runs_of(1) * bytes + sector_bytes - 1) / sector_bytes};
  });
}

/// Adds the most distinct words of `width` bytes that any one bank serves.
void add_deepest_bank(LaneAddresses addresses, std::uint32_t mask, std::uint32_t width,
                      std::uint32_t* wavefronts) {
  with_active(addresses, mask, [&](const auto& values) {
    const auto distances = novelty(values);
    PerLane<std::uint8_t> banks;  // Of each word's first byte, or none for a repeated word.
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      const std::uint32_t bank = (values[lane] % (bank_count * bank_bytes) & -width) / bank_bytes;
      banks[lane] = distances[lane] >= width ? bank : bank_count;
    }
    std::array<std::uint8_t, bank_count> served{};
    for (std::uint32_t lane = 0; lane < warp_size; lane += 4) {
      for (std::uint8_t bank = 0; bank < bank_count; ++bank) {
        const auto asks = [&](std::uint32_t i) { return banks[lane + i] == bank ? 1 : 0; };
        served[bank] += (asks(0) + asks(1)) + (asks(2) + asks(3));
      }
    }
    std::uint8_t most = 0;
    for (const std::uint8_t words : served) most = std::max(most, words);
    *wavefronts += most;
  });
}

/// Whether each active lane has the address of lane ^ `distance`, or that lane is inactive.
bool pairs_match(LaneAddresses addresses, std::uint32_t mask, std::uint32_t distance) {
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
    const std::uint32_t partner = lane ^ distance;
    if ((mask >> lane & mask >> partner & 1) != 0 && addresses[lane] != addresses[partner])
      return false;
  }
  return true;
}

}  // namespace

GlobalCost count_sectors(LaneAddresses addresses, std::uint32_t mask, std::uint32_t bytes) {
  GlobalCost cost;
  if (mask != 0) for_host<find_sectors>()(addresses, mask, bytes, &cost);
  return cost;
}

SharedCost count_wavefronts(LaneAddresses addresses, std::uint32_t mask, std::uint32_t bytes,
                            bool is_load) {
  // A wide element covers whole neighbouring banks, so those can be counted as one wide bank.
  const std::uint32_t width = std::clamp(std::bit_ceil(bytes), bank_bytes, 16U);
  std::uint32_t group = bank_count * bank_bytes / width;
  if (is_load && group < warp_size &&
      (pairs_match(addresses, mask, 1) || pairs_match(addresses, mask, 2))) {
    group *= 2;
  }

  SharedCost cost;
  for (std::uint32_t first = 0; first < warp_size; first += group) {
    const std::uint32_t lanes = mask & (UINT32_MAX >> (warp_size - group) << first);
    if (lanes == 0) continue;
    for_host<add_deepest_bank>()(addresses, lanes, width, &cost.wavefronts);
    ++cost.ideal_wavefronts;
  }
  return cost;
}

}  // namespace ptxlab
