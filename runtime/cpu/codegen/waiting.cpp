#include "runtime/cpu/codegen/waiting.hpp"

#include "runtime/cpu/codegen/algebra.hpp"
#include "runtime/cpu/codegen/registers.hpp"
#include "runtime/cpu/codegen/step.hpp"

namespace ptxlab::cpu::codegen {
namespace {

void hand_over_group(Ir& ir, BlockId position, const LaneGroup& group, Wait wait) {
  const LaneValue& lanes = group.at(mask_key);
  for (const auto& [id, value] : group) {
    if (id != mask_key) store_row(ir, id, value, lanes);
  }
  llvm::Type* word = ir.getInt32Ty();
  ir.CreateCall(llvm::FunctionType::get(ir.getVoidTy(), {ir.getPtrTy(), word, word, word}, false),
                ir.from_frame(ir.getPtrTy(), offsetof(WarpFrame, hand_over)),
                {ir.frame(), ir.getInt32(position), mask_bits(ir, lanes),
                 ir.getInt32(static_cast<unsigned>(wait))});
}

}  // namespace

void hand_over(Ir& ir, const WarpState& state) {
  for (const auto& [position, group] : state.groups) {
    if (position != none) hand_over_group(ir, position, group, Wait::nothing);
  }
  ir.finish(position::handed_over);
}

bool meet(Ir& ir, BlockId id, WarpState& state, LaneGroup& group, Wait wait) {
  if (state.first() == none) return true;
  const Op& op = ir.program.ops[ir.program.blocks[id].end];
  const LaneValue members = wait == Wait::barrier
                                ? lanes_of(ir, ir.getInt32(all_lanes))
                                : exact(ir, read(ir, group, ir.program.sources(op).back()));
  const LaneValue elsewhere = both(ir, state.alive(), inverse(ir, group[mask_key]));
  const LaneValue missing =
      bitwise(ir, llvm::Instruction::And, members, lanes_of(ir, mask_bits(ir, elsewhere)));
  const LaneValue waits =
      compare(ir, llvm::CmpInst::ICMP_NE, missing, lanes_of(ir, ir.getInt32(0)));
  IrValue must_wait =
      any_lane(ir, waits.scalar() != nullptr ? waits : both(ir, waits, group[mask_key]));
  const auto wait_in_interpreter = [&] {
    LaneGroup needed{{mask_key, group[mask_key]}};
    for (const auto& [value, lanes] : group) {
      if (llvm::is_contained(ir.program.sources(op), value) ||
          llvm::binary_search(ir.request.live[ir.program.blocks[id].next], value)) {
        needed[value] = lanes;
      }
    }
    hand_over_group(ir, id, needed, wait);
    hand_over(ir, state);
  };
  if (!ir.unless(ir.CreateNot(must_wait), Odds::likely, wait_in_interpreter)) return false;
  if (members.constant() == all_lanes) {
    state.groups.erase(state.groups.begin(), state.groups.find(none));
    state.occupied.clear();
    group[mask_key] = state.alive();
  }
  return true;
}

llvm::BasicBlock* pause(Ir& ir, FrameLayout& frame, BlockId id, WarpState& state,
                        LaneGroup& group) {
  const Op& op = ir.program.ops[ir.program.blocks[id].end];
  const LaneValue everywhere = lanes_of(ir, ir.getTrue());
  for (const ValueId source : ir.program.sources(op))
    store_row(ir, source, read(ir, group, source), everywhere);
  const std::vector<ValueId>& live = ir.request.live[ir.program.blocks[id].next];
  std::erase_if(group, [&](const auto& entry) {
    return entry.first != mask_key && !llvm::binary_search(live, entry.first);
  });
  group[mask_key] = state.alive();

  llvm::BasicBlock* before = ir.GetInsertBlock();
  llvm::BasicBlock* after = ir.new_block();
  llvm::DenseMap<IrValue, IrValue> restored;
  for (auto& [value_id, value] : group) {
    IrValues parts = value.parts();
    for (std::uint32_t i = 0; i < parts.size(); ++i) {
      if (frame.need_not_save(parts[i])) continue;
      IrValue& copy = restored[parts[i]];
      // A value that is in its own place stays there, even if another register has it too.
      if (copy == nullptr || frame.home_of(parts[i]) != 0) {
        ir.SetInsertPoint(before);
        const std::uint32_t place = frame.save(ir, parts[i], value_id, i);
        ir.SetInsertPoint(after);
        copy = frame.restore(ir, parts[i], place);
      }
      parts[i] = copy;
    }
    value = assemble(shape_of(value), parts);
  }
  ir.SetInsertPoint(before);
  if (state.alive().constant() != 1)
    ir.CreateStore(mask_bits(ir, state.alive()), ir.frame_field(offsetof(WarpFrame, alive)));
  ir.finish(id);

  ir.SetInsertPoint(after);
  state.alive() = group[mask_key];
  for (const ValueId result : ir.program.results(op)) {
    group[result] =
        lanes_of(ir, ir.CreateExtractElement(
                         load_row(ir, result),
                         ir.CreateBinaryIntrinsic(llvm::Intrinsic::cttz,
                                                  mask_bits(ir, state.alive()), ir.getTrue())));
  }
  return after;
}

}  // namespace ptxlab::cpu::codegen
