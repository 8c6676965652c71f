// What compiled code counts for a profile, in memory that belongs to one worker.
#pragma once

#include <array>
#include <cstdint>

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

/// Requests of one access that are alike but for where they start. Compiled code reports the first,
/// and only counts those with the same key after it.
struct alignas(64) Pattern {
  std::array<std::uint64_t, 4> key{};  ///< The first word of a real one is never 0.
  std::uint64_t repeats = 0;
  std::uint32_t example = none;  ///< For the device's own use.
};

/// Each counted access has this many patterns, in the order of the operations.
inline constexpr std::uint32_t pattern_ways = 32;

inline bool is_counted_access(const Op& op) {
  return !op.hidden &&
         (op.kind == OpKind::load || op.kind == OpKind::store || op.kind == OpKind::atomic);
}

/// Set in the operation that `WarpFrame::run_op` gets, this asks it to report the access instead.
/// The bits from `way_shift` up give the pattern that it replaces, or `pattern_ways` for none.
inline constexpr std::uint32_t reports_access = 1U << 23;
inline constexpr unsigned way_shift = 24;

}  // namespace ptxlab::cpu
