#pragma once

#include <llvm/IR/Module.h>

#include "runtime/cpu/tier/abi.hpp"

namespace ptxlab::cpu::codegen {

inline constexpr const char* function_name = "ptxlab_warps";
inline constexpr const char* frame_size_name = "ptxlab_frame_bytes";

/// Adds the kernel's `CompiledWarps` function, and the size of its frame, to `module`. Throws
/// `std::runtime_error` for a kernel that is better left to the interpreter.
llvm::Function& generate(llvm::Module& module, const CodeRequest& request);

}  // namespace ptxlab::cpu::codegen
