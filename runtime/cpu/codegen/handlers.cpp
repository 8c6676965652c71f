// Calls from compiled code to the interpreter's handlers.
#include "runtime/cpu/codegen/assembly.hpp"
#include "runtime/cpu/codegen/step.hpp"

namespace ptxlab::cpu::codegen {
namespace {

IrValue row_address(Ir& ir, const Value& value) {
  return ir.byte_address(ir.from_frame(ir.getPtrTy(), offsetof(WarpFrame, rows)), value.slot);
}

}  // namespace

IrValue load_row(Ir& ir, ValueId id) {
  const Value& value = ir.program.values[id];
  if (value.width == Width::pred) {
    return mask_from_bits(ir, ir.CreateLoad(ir.getInt32Ty(), row_address(ir, value))).vector;
  }
  return ir.CreateAlignedLoad(Ir::row_of(ir.cell_type(value.width)), row_address(ir, value),
                              llvm::Align(64));
}

void store_row(Ir& ir, ValueId id, const LaneValue& value, const LaneValue& lanes) {
  const Value& place = ir.program.values[id];
  if (place.is_constant()) return;
  LaneValue whole = exact(ir, value);
  if (lanes.constant() != 1) whole = blend(ir, lanes, whole, lanes_of(ir, load_row(ir, id)));
  if (place.width == Width::pred) {
    ir.CreateStore(mask_bits(ir, whole), row_address(ir, place));
  } else {
    ir.CreateAlignedStore(vector_of(ir, whole), row_address(ir, place), llvm::Align(64));
  }
}

void call_device(Ir& ir, IrValue op, const LaneValue& lanes, bool cold) {
  auto* type = llvm::FunctionType::get(ir.getVoidTy(),
                                       {ir.getPtrTy(), ir.getInt32Ty(), ir.getInt32Ty()}, false);
  IrValue callee =
      cold ? cold_call(type) : ir.from_frame(ir.getPtrTy(), offsetof(WarpFrame, run_op));
  ir.CreateCall(type, callee, {ir.frame(), op, mask_bits(ir, lanes)});
}

IrValues call_handler(const Step& step, bool cold) {
  Ir& ir = step.ir;
  const LaneValue everywhere = lanes_of(ir, ir.getTrue());
  for (unsigned i = 0; i < step.op.ins; ++i)
    store_row(ir, ir.program.sources(step.op)[i], step.in[i], everywhere);
  call_device(ir, ir.getInt32(&step.op - ir.program.ops.data()), step.active, cold);
  IrValues results;
  for (const ValueId id : ir.program.results(step.op)) results.push_back(load_row(ir, id));
  return results;
}

}  // namespace ptxlab::cpu::codegen
