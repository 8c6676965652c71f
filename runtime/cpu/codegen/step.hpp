// One operation being compiled, and the families that can compile it.
#pragma once

#include <optional>

#include "runtime/cpu/codegen/lane_value.hpp"

namespace ptxlab::cpu::codegen {

struct Step {
  Ir& ir;
  const Op& op;
  LaneValues in;
  /// The lanes that run it. For an operation with effects, there is at least one.
  LaneValue active;
  std::span<const Op> following;  ///< The rest of its block, which the same lanes run.

  /// A source whose bits matter.
  [[nodiscard]] LaneValue bits(unsigned index) const { return exact(ir, in[index]); }
};

/// The results, or nothing if the family leaves the operation to its handler.
using Results = std::optional<LaneValues>;

// These have no effects, so they may run in any lanes.
Results compile_integer(const Step& step);
Results compile_float(const Step& step);
Results compile_launch_value(const Step& step);

Results compile_memory(const Step& step);
Results compile_warp(const Step& step);

/// Has the interpreter's handler run the operation, and gives its results as vectors. A `cold` call
/// keeps every register, so that it costs nothing where it is not made.
IrValues call_handler(const Step& step, bool cold);

/// Calls `WarpFrame::run_op`.
void call_device(Ir& ir, IrValue op, const LaneValue& lanes, bool cold);

/// Between a value and its row among the interpreter's registers.
void store_row(Ir& ir, ValueId id, const LaneValue& value, const LaneValue& lanes);
IrValue load_row(Ir& ir, ValueId id);

}  // namespace ptxlab::cpu::codegen
