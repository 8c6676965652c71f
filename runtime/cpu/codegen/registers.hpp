// Running an operation on the registers of one group of lanes.
#pragma once

#include "runtime/cpu/codegen/warp_state.hpp"

namespace ptxlab::cpu::codegen {

LaneValue read(Ir& ir, const LaneGroup& group, ValueId id);
/// The lanes, of any group, in which the guard of `op` holds.
LaneValue guard_of(Ir& ir, const LaneGroup& group, const Op& op);

/// `has_lane` says whether the group is known to have one.
void run_body(Ir& ir, LaneGroup& group, const Block& block, bool has_lane);
/// A block's exit, whose guard is known to hold in all the group's lanes.
void run_unguarded(Ir& ir, LaneGroup& group, const Op& op);

}  // namespace ptxlab::cpu::codegen
