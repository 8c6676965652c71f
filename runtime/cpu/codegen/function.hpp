#pragma once

#include <llvm/IR/Module.h>

#include "runtime/cpu/codegen/ir.hpp"

namespace ptxlab::cpu::codegen {

struct WarpCode {
  llvm::Function* function = nullptr;  ///< As `loop_over_warps` takes it.
  std::uint32_t frame_bytes = 0;
};

/// Adds the code for one warp of any of `blocks` to `module`. Throws `std::runtime_error` for a
/// kernel that is better left to the interpreter.
WarpCode generate_warp(llvm::Module& module, const CodeRequest& request, const BlockRange& blocks);

}  // namespace ptxlab::cpu::codegen
