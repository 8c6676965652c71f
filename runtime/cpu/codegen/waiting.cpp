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

/// Saves values where the builder is, and replaces them by what is restored in another block.
class Saver {
 public:
  Saver(Ir& ir, FrameLayout& frame, llvm::BasicBlock* after)
      : ir_(ir), frame_(frame), after_(after) {}

  void save(LaneGroup& group) {
    for (auto& [id, value] : group) {
      IrValues parts = value.parts();
      for (std::uint32_t i = 0; i < parts.size(); ++i)
        parts[i] = saved(parts[i], id, first_part_ + i);
      value = assemble(shape_of(value), parts);
    }
    first_part_ += 2 * most_segments;  // The next group has its own copies of the registers.
  }

 private:
  IrValue saved(IrValue part, ValueId id, std::uint32_t index) {
    if (frame_.need_not_save(part)) return part;
    IrValue& copy = restored_[part];
    // A value that is in its own place stays there, even if another register has it too.
    if (copy != nullptr && frame_.home_of(part) == 0) return copy;
    const std::uint32_t place = frame_.save(ir_, part, id, index);
    const llvm::IRBuilderBase::InsertPointGuard guard(ir_);
    ir_.SetInsertPoint(after_);
    return copy = frame_.restore(ir_, part, place);
  }

  Ir& ir_;
  FrameLayout& frame_;
  llvm::BasicBlock* after_;
  std::uint32_t first_part_ = 0;
  llvm::DenseMap<IrValue, IrValue> restored_;
};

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

  llvm::BasicBlock* after = ir.new_block();
  Saver(ir, frame, after).save(group);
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

llvm::BasicBlock* give_way(Ir& ir, FrameLayout& frame, BlockId latch, WarpState& state) {
  llvm::BasicBlock* after = ir.new_block();
  Saver saver(ir, frame, after);
  for (auto& [position, group] : state.groups) saver.save(group);
  ir.finish(latch);
  ir.SetInsertPoint(after);
  return after;
}

}  // namespace ptxlab::cpu::codegen
