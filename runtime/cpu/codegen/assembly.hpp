// All of the generator's x86-64 assembly. LLVM does not know the calls to these routines as calls,
// so it need not empty its vector registers around them.
#pragma once

#include <string>

#include "runtime/cpu/codegen/ir.hpp"

namespace ptxlab::cpu::codegen {

/// The routines, for the module.
std::string support_assembly(VectorIsa isa);

/// Stands for `WarpFrame::run_op`, and keeps every register.
IrValue cold_call(llvm::FunctionType* type);

/// `OpKind::fadd` to `OpKind::fsqrt` as the host's own instruction. LLVM has no portable way to ask
/// for a rounding mode, and may swap operands, which changes the payload of a double-precision NaN.
IrValue native_arithmetic(Ir& ir, OpKind kind, Rounding rounding, const IrValues& sources);

// These load for each lane, active or not. `offsets` is a vector of 32- or 64-bit numbers, none
// negative. Many hosts' own gather instructions are several times slower than the routines, and
// inline code for each would take LLVM too long.
IrValue gather_words(Ir& ir, IrValue base, IrValue offsets);
/// Each lane's word and the three after it, for little more than the cost of one.
IrValues gather_four_words(Ir& ir, IrValue base, IrValue offsets);

}  // namespace ptxlab::cpu::codegen
