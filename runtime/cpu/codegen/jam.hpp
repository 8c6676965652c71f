// Running several warps in one pass of a loop over them.
#pragma once

#include <llvm/IR/Function.h>

namespace ptxlab::cpu::codegen {

/// Unrolls each loop over warps whose body is one long chain of dependent instructions, with no
/// branch, so that `interleave` has more than one chain to work with.
void jam_warps(llvm::Function& function);

/// Which warp of such a pass an instruction belongs to, from 1; or 0. Only a race
/// can tell if one warp's load overtakes another's store.
unsigned jammed_warp_of(const llvm::Instruction& instruction);

}  // namespace ptxlab::cpu::codegen
