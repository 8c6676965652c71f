// Moving a warp's elements between registers and addresses that are known to be legal.
#pragma once

#include <optional>

#include "runtime/cpu/codegen/lane_value.hpp"

namespace ptxlab::cpu::codegen {

/// Each lane moves `count` neighbouring elements.
struct Transfer {
  Ir& ir;
  llvm::IntegerType* element;
  unsigned count;
  LaneValue active;
  /// A store bypasses the caches where it fills whole lines. Each start of its layout is a line's.
  bool streams = false;

  [[nodiscard]] unsigned element_bytes() const { return element->getBitWidth() / 8; }
};

/// Lane `l` is at `starts[segment of l] + offsets[l]`. No offset is negative, and every lane's
/// address can be read, active or not.
struct Layout {
  IrValues starts;
  Offsets offsets;
};

/// Lane `l` is at `base + offsets[l]`, which is in bounds. For a load, that holds of inactive lanes
/// too.
struct Scatter {
  IrValue base;
  IrValue offsets;
};

// Values are vectors of `Transfer::element`, one for each of the `count`.
IrValues load(const Transfer& transfer, const Layout& layout);
IrValues load(const Transfer& transfer, const Scatter& scatter);
/// Adds the case in which the words of each host vector's lanes lie close together, as they do
/// where an index is clamped. No offset of an active lane is above `limit`.
void add_close_load(Cases& cases, const Transfer& transfer, const Scatter& scatter, IrValue limit);
/// Whether `load` would take the layout's lanes one by one.
bool needs_gather(const Transfer& transfer, const Layout& layout);
void store(const Transfer& transfer, const Layout& layout, const IrValues& values);
void store(const Transfer& transfer, const Scatter& scatter, const IrValues& values);

/// Runs `body` for each active lane in rising order, on the lane's pointer and its element of each
/// of `values`. Returns a vector of what `body` returns, unless that is null.
IrValue for_each_lane(const Transfer& transfer, const Scatter& scatter, const IrValues& values,
                      llvm::function_ref<IrValue(IrValue pointer, const IrValues& elements)> body);

}  // namespace ptxlab::cpu::codegen
