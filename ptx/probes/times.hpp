// Probes that read clocks. They call nothing, so that they disturb the kernel little.
#pragma once

#include <functional>

#include "ptx/probes/probed_module.hpp"

namespace ptxlab::probes {

/// Setting 0 is the address of a zeroed array of these.
struct BlockTimes {
  std::uint64_t start_ns;
  std::uint64_t sm;
  std::uint64_t end_ns;  ///< When its last thread exits.
  std::uint64_t unused;
};

/// Blocks from number `records` on leave no record.
std::string add_block_probes(const Target& target, const std::array<std::uint32_t, 3>& grid,
                             std::uint64_t records);

struct CycleCounters {
  std::uint64_t passes;  ///< By warps.
  std::uint64_t cycles;
};

/// Setting 0 is the address of `slots` zeroed copies of the counters. Each copy has those of the
/// whole kernel, then those of the regions, and then those of the barriers.
struct CycleProbes {
  static constexpr std::uint32_t slots = 256;
  std::string ptx;
  std::vector<Place> barriers;
  std::uint32_t slot_counters = 0;
};

/// `region_of` gives a number below `regions`, or nothing for an instruction that is in none.
CycleProbes add_cycle_probes(const Target& target, std::uint32_t regions,
                             const std::function<std::optional<std::uint32_t>(Place)>& region_of);

}  // namespace ptxlab::probes
