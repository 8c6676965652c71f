// Integer operations that keep a value affine wherever that is exact.
#pragma once

#include "runtime/cpu/codegen/lane_value.hpp"

namespace ptxlab::cpu::codegen {

LaneValue add(Ir& ir, const LaneValue& a, const LaneValue& b);
LaneValue scaled(Ir& ir, const LaneValue& a, std::uint64_t factor);
LaneValue multiply(Ir& ir, const LaneValue& a, const LaneValue& b);
/// `opcode` is `And`, `Or` or `Xor`.
LaneValue bitwise(Ir& ir, llvm::Instruction::BinaryOps opcode, const LaneValue& a,
                  const LaneValue& b);
/// `count` is less than the width.
LaneValue shift_right(Ir& ir, const LaneValue& a, unsigned count, bool is_signed);
LaneValue compare(Ir& ir, llvm::CmpInst::Predicate relation, const LaneValue& a,
                  const LaneValue& b);

/// Extends the low `bits` of a 32-bit value over all of it.
LaneValue extend(Ir& ir, const LaneValue& a, unsigned bits, bool is_signed);
LaneValue widen(Ir& ir, const LaneValue& a, bool is_signed);
LaneValue truncate(Ir& ir, const LaneValue& a);

/// A regular value as a plain affine one, and the condition on which that is exact.
std::pair<SegmentedValue, IrValue> linearise(Ir& ir, const LaneValue& a);

}  // namespace ptxlab::cpu::codegen
