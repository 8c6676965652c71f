#include "runtime/cpu/codegen/registers.hpp"

#include "runtime/cpu/codegen/counting.hpp"
#include "runtime/cpu/codegen/step.hpp"

namespace ptxlab::cpu::codegen {
namespace {

LaneValues run_with_effects(const Step& step) {
  count_access(step);
  if (Results results = compile_memory(step)) return *results;
  if (Results results = compile_warp(step)) return *results;
  LaneValues values;
  for (IrValue row : call_handler(step, false)) values.push_back(lanes_of(step.ir, row));
  return values;
}

/// Under a guard there may be no active lane, and then nothing may be touched.
LaneValues run_if_any(const Step& step) {
  Ir& ir = step.ir;
  LaneValues results;
  Step certain = step;
  if (step.active.scalar() != nullptr) certain.active = lanes_of(ir, ir.getTrue());
  IrValues unset;
  Cases cases(ir);
  cases.add(any_lane(ir, step.active), Odds::even, [&] {
    IrValues parts;
    results = run_with_effects(certain);
    for (const LaneValue& result : results) parts.append(result.parts());
    for (IrValue part : parts) unset.push_back(llvm::Constant::getNullValue(part->getType()));
    return parts;
  });
  const IrValues merged = cases.otherwise([&] { return unset; });
  llvm::ArrayRef<IrValue> rest = merged;
  for (LaneValue& result : results) {
    const std::size_t count = result.parts().size();
    result = assemble(shape_of(result), rest.take_front(count));
    rest = rest.drop_front(count);
  }
  return results;
}

void run(Ir& ir, LaneGroup& group, const Op& op, const LaneValue& guard, bool has_lane,
         std::span<const Op> following = {}) {
  if (op.kind == OpKind::nop) return;
  Step step{ir, op, {}, both(ir, group[mask_key], guard), following};
  Results results;
  if (any_lane(ir, step.active) != ir.getFalse()) {
    for (const ValueId id : ir.program.sources(op)) step.in.push_back(read(ir, group, id));
    for (const auto family : {compile_integer, compile_float, compile_launch_value}) {
      if (!results) results = family(step);
    }
    if (!results)
      results = has_lane && guard.constant() == 1 ? run_with_effects(step) : run_if_any(step);
  }
  for (unsigned i = 0; i < op.outs; ++i) {
    const ValueId id = ir.program.results(op)[i];
    const auto old = group.find(id);
    const bool keeps_old = old != group.end() && ir.program.values[id].kind == Value::Kind::reg;
    if (!results) {
      group.try_emplace(id, constant(ir, ir.cell_type(ir.program.values[id].width), 0));
    } else {
      group[id] = keeps_old ? blend(ir, guard, (*results)[i], old->second) : (*results)[i];
    }
  }
}

}  // namespace

LaneValue read(Ir& ir, const LaneGroup& group, ValueId id) {
  const Value& value = ir.program.values[id];
  llvm::IntegerType* type = ir.cell_type(value.width);
  if (value.kind == Value::Kind::constant) return constant(ir, type, value.bits);
  if (value.kind != Value::Kind::address) return group.at(id);

  // Allocations are aligned, so the low bits of a variable's address are the same in every load.
  IrValue address = ir.invariant(
      type, ir.from_context(ir.getPtrTy(), offsetof(BlockContext, constants)), value.slot - 1);
  ir.facts.assume(address, {Fact::unknown(type->getBitWidth()).range,
                            std::min<unsigned>(std::countr_zero(value.bits), 8)});
  return lanes_of(ir, address);
}

LaneValue guard_of(Ir& ir, const LaneGroup& group, const Op& op) {
  if (op.guard == none) return lanes_of(ir, ir.getTrue());
  const LaneValue predicate = read(ir, group, op.guard);
  return op.guard_flip != 0 ? inverse(ir, predicate) : predicate;
}

void run_body(Ir& ir, LaneGroup& group, const Block& block, bool has_lane) {
  for (auto ops = std::span(ir.program.ops).subspan(block.begin, block.end - block.begin);
       !ops.empty(); ops = ops.subspan(1)) {
    const LaneValue guard = guard_of(ir, group, ops[0]);
    count_guard(ir, ops[0], group[mask_key], guard);
    run(ir, group, ops[0], guard, has_lane, ops.subspan(1));
  }
}

void run_unguarded(Ir& ir, LaneGroup& group, const Op& op) {
  run(ir, group, op, lanes_of(ir, ir.getTrue()), true);
}

}  // namespace ptxlab::cpu::codegen
