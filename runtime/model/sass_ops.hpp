// What each SASS instruction asks of an SM.
#pragma once

#include "ptx/image/sass.hpp"
#include "ptxlab/annotate.hpp"
#include "ptxlab/timing_parameters.hpp"
#include "runtime/model/program.hpp"

namespace ptxlab::model {

/// `previous` is the instruction before it in its basic block, if there is one. The caller sets the
/// site and the line of code.
MachineOp decode(const SassInstruction& instruction, const ir::sass::Operation* previous,
                 const GpuModel& gpu, const TimingParameters& parameters);

/// Of one warp's part in a matrix instruction; otherwise 0.
double matrix_flops(const ir::sass::Operation& operation);

}  // namespace ptxlab::model
