// Counting what a kernel executes, in code that is compiled for a profile. In any other code, these
// generate nothing.
#pragma once

#include "runtime/cpu/codegen/step.hpp"

namespace ptxlab::cpu::codegen {

/// `lanes`, of which there is at least one, enter the block.
void count_block(Ir& ir, BlockId id, const LaneValue& lanes);
/// `lanes` reach an operation, and `guard` says which of them run it.
void count_guard(Ir& ir, const Op& op, const LaneValue& lanes, const LaneValue& guard);
/// The same at a block's exit, where the guard may split the lanes.
void count_exit(Ir& ir, const Op& op, const LaneValue& lanes, const LaneValue& guard);
void count_arrival(Ir& ir, const Op& barrier);
/// Before a load, store or atomic.
void count_access(const Step& step);

}  // namespace ptxlab::cpu::codegen
