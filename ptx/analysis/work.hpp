// The rough measure of time by which lines, loops and advice are ranked.
#pragma once

#include "ptxlab/report.hpp"

namespace ptxlab::ir {

/// One for each execution, sector and wavefront, and more for a matrix product: counted if there
/// are counts, and else predicted.
double work_of(const InstructionReport& instruction);

}  // namespace ptxlab::ir
