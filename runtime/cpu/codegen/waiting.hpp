// Where lanes must wait in ways that the order of blocks does not already give. In each case
// `group` is at the exit of block `id`, and the warp's other groups are in `state`.
#pragma once

#include "runtime/cpu/codegen/warp_state.hpp"

namespace ptxlab::cpu::codegen {

/// Gives the whole warp to the interpreter, and returns from the compiled code.
void hand_over(Ir& ir, const WarpState& state);

/// Goes on if no lane that the group must wait for is elsewhere, and hands the warp over otherwise.
/// False if one always is.
bool meet(Ir& ir, BlockId id, WarpState& state, LaneGroup& group, Wait wait);

/// Returns at a barrier. Only live values are saved, each in the form that it has, and
/// none that can be recomputed. Gives the block where the warp goes on, and leaves the builder
/// there.
llvm::BasicBlock* pause(Ir& ir, FrameLayout& frame, BlockId id, WarpState& state, LaneGroup& group);

}  // namespace ptxlab::cpu::codegen
