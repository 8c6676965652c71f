// Square roots of doubles, which keep the host's one divider busy for many cycles each.
#pragma once

#include "runtime/cpu/codegen/ir.hpp"

namespace ptxlab::cpu::codegen {

/// `sqrt.rn.f64` of a warp's vector, with AVX-512. The divider takes half of the lanes, and the
/// multipliers the other half at the same time.
IrValue shared_square_root(Ir& ir, IrValue values);

}  // namespace ptxlab::cpu::codegen
