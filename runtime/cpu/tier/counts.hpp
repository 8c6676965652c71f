// What compiled code counts for a profile, in memory that belongs to one worker.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "runtime/cpu/program/program.hpp"

namespace ptxlab::cpu {

/// There is one for each basic block, then one for each operation. An operation without a guard
/// takes its lanes from its block's.
struct Tally {
  std::uint64_t events = 0;  ///< A block's executions; or those of its exit that split the lanes.
  std::uint64_t idle_lanes = 0;
  std::uint64_t warps = 0;     ///< A bit for each that had an active lane.
  std::uint64_t arrivals = 0;  ///< At a barrier.
};

/// Accesses of one basic block that go through one register, and so repeat a pattern together.
struct AccessGroups {
  /// For each operation, the group that it leads, or `none`.
  std::vector<std::uint32_t> led_by;
  std::vector<std::vector<const Op*>> members;  ///< The leader comes first.
};

inline AccessGroups group_accesses(const Program& program) {
  AccessGroups groups{std::vector(program.ops.size(), none)};
  for (const Block& block : program.blocks) {
    std::map<ValueId, std::uint32_t> open;
    for (std::uint32_t i = block.begin; i < block.end; ++i) {
      const Op& op = program.ops[i];
      if (op.is_access() && !op.hidden) {
        const ValueId address = program.sources(op)[0];
        const auto found = op.guard == none ? open.find(address) : open.end();
        if (found != open.end() &&
            groups.members[found->second][0]->access.space == op.access.space) {
          groups.members[found->second].push_back(&op);
        } else {
          groups.led_by[i] = groups.members.size();
          groups.members.push_back({&op});
          if (op.guard == none) open[address] = groups.led_by[i];
        }
      }
      for (const ValueId result : program.results(op)) open.erase(result);
    }
  }
  return groups;
}

/// Requests of one group that are alike but for where they start. Compiled code reports the first,
/// and only counts those with the same key after it.
struct alignas(64) Pattern {
  std::array<std::uint64_t, 4> key{};  ///< The first word of a real one is never 0.
  std::uint64_t repeats = 0;
  std::uint32_t example = none;  ///< For the device's own use.
};

inline constexpr unsigned way_bits = 6;
inline constexpr std::uint32_t pattern_ways = 1U << way_bits;

/// A group's patterns. A multiplicative hash of the key chooses the way.
struct PatternTable {
  std::array<Pattern, pattern_ways> ways;
  /// The device changes it while keys collide, until it finds one that keeps them apart.
  std::uint64_t multiplier = 0x9e37'79b9'7f4a'7c15;
  std::uint32_t evictions = 0;
};

/// Set in the operation that `WarpFrame::run_op` gets, this asks it to report the group that it
/// leads. The bits from `way_shift` up give the pattern that it replaces, or `pattern_ways` for
/// none.
inline constexpr std::uint32_t reports_access = 1U << 23;
inline constexpr unsigned way_shift = 24;

}  // namespace ptxlab::cpu
