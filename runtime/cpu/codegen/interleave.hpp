// The order of the instructions in a basic block.
#pragma once

#include <llvm/IR/Function.h>

#include "ptx/support/vector_isa.hpp"

namespace ptxlab::cpu::codegen {

bool is_prefetch(const llvm::Instruction& instruction);
/// Roughly, from the sources of a vector instruction to its result.
unsigned cycles_of(const llvm::Instruction& instruction);

/// Interleaves independent chains of vector instructions. A GPU hides their latency behind other
/// warps, so PTX has them one after another; and one call of `expf` already fills the host's window
/// of waiting instructions.
///
/// Then turns each `select` that is marked as unlikely into a branch. As a branch from the start,
/// it would have kept the chains on its two sides apart.
void interleave(llvm::Function& function, VectorIsa isa);

}  // namespace ptxlab::cpu::codegen
