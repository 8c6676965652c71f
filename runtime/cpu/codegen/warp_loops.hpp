// From the code of one warp to that of a block: each stretch between barriers becomes a loop over
// the warps, and one such loop leads straight to the next.
#pragma once

#include <llvm/IR/Function.h>

#include <cstdint>

namespace ptxlab::cpu::codegen {

/// Replaces `warp` by a `CompiledWarps` function.
///
/// `warp` takes a frame, the context, the warp's index and its position. Its first block ends in a
/// switch on that position, and it returns the next one. A value may be used beyond a barrier
/// without having been saved, if computing it again gives the same.
llvm::Function& loop_over_warps(llvm::Function& warp, std::uint32_t frame_bytes);

}  // namespace ptxlab::cpu::codegen
