// Taking work out of loops.
#pragma once

#include <llvm/IR/Function.h>

namespace ptxlab::cpu::codegen {

/// Folds each comparison that holds, or fails, in every iteration of its loop. The generator knows
/// the range of no value that a loop changes; once the function is whole, its trip counts give
/// them.
void fold_loop_checks(llvm::Function& function);

/// Tells LLVM that the frame, shared memory and global memory are apart. A load that all the warps
/// make from shared memory, as of a matrix's tile, can then leave the loop over them.
void separate_spaces(llvm::Function& function);
/// As far as `separate_spaces` could tell.
bool accesses_shared_memory(const llvm::Instruction& instruction);

}  // namespace ptxlab::cpu::codegen
