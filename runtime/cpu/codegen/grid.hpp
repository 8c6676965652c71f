// A kernel's code for its whole grid.
#pragma once

#include <llvm/IR/Module.h>

#include "runtime/cpu/tier/abi.hpp"

namespace ptxlab::cpu::codegen {

inline constexpr const char* function_name = "ptxlab_warps";
inline constexpr const char* frame_size_name = "ptxlab_frame_bytes";

/// Adds the kernel's `CompiledWarps` function, and the size of its frame, to `module`. Where tests
/// at the edges of the data are much of the code, the blocks that lie on no face of the grid get a
/// version without them. Throws `std::runtime_error` as `generate_warp` does.
void generate(llvm::Module& module, const CodeRequest& request);

}  // namespace ptxlab::cpu::codegen
