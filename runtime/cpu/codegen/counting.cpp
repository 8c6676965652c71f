#include "runtime/cpu/codegen/counting.hpp"

#include "ptxlab/access_cost.hpp"
#include "runtime/cpu/codegen/algebra.hpp"
#include "runtime/cpu/codegen/bounds.hpp"

namespace ptxlab::cpu::codegen {
namespace {

using llvm::Instruction;

void update(Ir& ir, Instruction::BinaryOps opcode, IrValue place, IrValue amount) {
  if (amount == Ir::like(amount, 0)) return;
  IrValue old = ir.CreateLoad(ir.getInt64Ty(), place);
  ir.CreateStore(ir.CreateBinOp(opcode, old, ir.CreateZExt(amount, ir.getInt64Ty())), place);
}

IrValue field_of(Ir& ir, std::size_t tally, std::size_t member) {
  return ir.byte_address(ir.from_context(ir.getPtrTy(), offsetof(BlockContext, tallies)),
                         tally * sizeof(Tally) + member);
}

std::size_t tally_of(const Ir& ir, const Op& op) {
  return ir.program.blocks.size() + (&op - ir.program.ops.data());
}

/// `any` says whether there is a lane.
void count_lanes(Ir& ir, std::size_t tally, const LaneValue& lanes, IrValue any) {
  IrValue idle = ir.CreateNot(mask_bits(ir, lanes));
  if (idle != ir.getInt32(0)) idle = ir.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, idle);
  update(ir, Instruction::Add, field_of(ir, tally, offsetof(Tally, idle_lanes)), idle);
  update(ir, Instruction::Or, field_of(ir, tally, offsetof(Tally, warps)),
         ir.CreateShl(ir.CreateZExt(any, ir.getInt32Ty()), ir.warp_index()));
}

/// The words that decide what an access costs, given its instruction, and when they do.
struct Key {
  IrValues words;
  IrValue holds;
};

std::optional<Key> key_of(const Step& step) {
  Ir& ir = step.ir;
  const ir::Space space = step.op.access.space;
  if (space == ir::Space::local || space == ir::Space::constant)
    return Key{{ir.getInt64(1)}, ir.getTrue()};  // These are only counted.
  LaneValue address = address_of(step);
  if (space == ir::Space::shared && address.bits() == 64) address = truncate(ir, address);
  if (!address.is_regular() || (space != ir::Space::shared && space != ir::Space::global))
    return {};

  const auto [affine, holds] = linearise(ir, address);
  const auto wide = [&](IrValue value) { return ir.CreateZExt(value, ir.getInt64Ty()); };
  // Moving a pattern by whole lines, or by whole banks, changes nothing.
  const std::uint32_t period = space == ir::Space::shared ? bank_bytes : line_bytes;
  const bool is_in_phase =
      ir.facts.of(affine.bases[0]).zeros >= static_cast<unsigned>(std::countr_zero(period));
  IrValue phase = is_in_phase ? ir.getInt64(0) : wide(ir.CreateAnd(affine.bases[0], period - 1));
  IrValue lanes = wide(mask_bits(ir, step.active));
  // The code for the grid's interior shares the table, and may see the addresses in another form.
  const std::uint64_t version = ir.blocks.first != BlockRange{}.first ? 1U << 31 : 0;
  Key key{{ir.CreateOr(ir.CreateOr(ir.CreateShl(lanes, 32), version), phase)}, holds};
  for (IrValue base : llvm::drop_begin(affine.bases))
    key.words.push_back(wide(ir.CreateSub(base, affine.bases[0])));
  return key;
}

/// The phases of a whole warp's requests never collide, whatever the multiplier.
IrValue way_of(const Step& step, const Key& key, IrValue table) {
  Ir& ir = step.ir;
  if (llvm::all_of(key.words, llvm::IsaPred<llvm::Constant>)) return ir.getInt64(0);
  IrValue rest = ir.CreateLShr(ir.CreateNot(key.words[0]), 32);
  for (IrValue word : llvm::drop_begin(key.words)) rest = ir.CreateAdd(rest, word);
  IrValue multiplier =
      ir.CreateLoad(ir.getInt64Ty(), ir.byte_address(table, offsetof(PatternTable, multiplier)));
  IrValue phase = ir.CreateLShr(key.words[0], std::countr_zero(step.op.access.bytes()));
  if (step.op.access.bytes() == 1) phase = ir.CreateAdd(phase, ir.CreateLShr(phase, way_bits));
  return ir.CreateAnd(
      ir.CreateAdd(phase, ir.CreateLShr(ir.CreateMul(rest, multiplier), 64 - way_bits)),
      pattern_ways - 1);
}

}  // namespace

void count_block(Ir& ir, BlockId id, const LaneValue& lanes) {
  if (!ir.block().is_counted) return;
  update(ir, Instruction::Add, field_of(ir, id, offsetof(Tally, events)), ir.getTrue());
  count_lanes(ir, id, lanes, ir.getTrue());
}

void count_guard(Ir& ir, const Op& op, const LaneValue& lanes, const LaneValue& guard) {
  if (!ir.block().is_counted || op.guard == none || !op.begins_instruction) return;
  const LaneValue active = both(ir, lanes, guard);
  count_lanes(ir, tally_of(ir, op), active, any_lane(ir, active));
}

void count_exit(Ir& ir, const Op& op, const LaneValue& lanes, const LaneValue& guard) {
  count_guard(ir, op, lanes, guard);
  if (!ir.block().is_counted || guard.scalar() != nullptr) return;
  update(ir, Instruction::Add, field_of(ir, tally_of(ir, op), offsetof(Tally, events)),
         ir.CreateAnd(any_lane(ir, both(ir, lanes, guard)),
                      any_lane(ir, both(ir, lanes, inverse(ir, guard)))));
}

void count_arrival(Ir& ir, const Op& barrier) {
  if (!ir.block().is_counted) return;
  update(ir, Instruction::Add, field_of(ir, tally_of(ir, barrier), offsetof(Tally, arrivals)),
         ir.getTrue());
}

void count_access(const Step& step) {
  Ir& ir = step.ir;
  const auto index = static_cast<std::uint32_t>(&step.op - ir.program.ops.data());
  if (!ir.block().is_counted || ir.access_groups.led_by[index] == none) return;
  const auto report = [&](IrValue way, bool cold) {
    store_row(ir, ir.program.sources(step.op)[0], step.in[0], lanes_of(ir, ir.getTrue()));
    call_device(ir,
                ir.CreateOr(ir.CreateShl(ir.CreateTrunc(way, ir.getInt32Ty()), way_shift),
                            index | reports_access),
                step.active, cold);
  };
  const std::optional<Key> key = key_of(step);
  if (!key) return report(ir.getInt32(pattern_ways), false);

  IrValue table = ir.byte_address(ir.from_context(ir.getPtrTy(), offsetof(BlockContext, patterns)),
                                  ir.access_groups.led_by[index] * sizeof(PatternTable));
  IrValue way = way_of(step, *key, table);
  IrValue pattern = ir.CreateGEP(llvm::ArrayType::get(ir.getInt8Ty(), sizeof(Pattern)), table, way);
  const auto word = [&](std::size_t i) {
    return ir.byte_address(pattern, offsetof(Pattern, key) + i * sizeof(std::uint64_t));
  };
  IrValue is_known = key->holds;
  for (const auto& [i, value] : llvm::enumerate(key->words))
    is_known =
        ir.conjunction(is_known, ir.CreateICmpEQ(ir.CreateLoad(ir.getInt64Ty(), word(i)), value));
  Cases cases(ir);
  cases.add(is_known, Odds::likely, [&] {
    update(ir, Instruction::Add, ir.byte_address(pattern, offsetof(Pattern, repeats)),
           ir.getTrue());
    return IrValues{};
  });
  cases.otherwise([&] {
    report(way, true);
    for (const auto& [i, value] : llvm::enumerate(key->words))
      ir.CreateStore(ir.CreateSelect(key->holds, value, ir.getInt64(0)), word(i));
    return IrValues{};
  });
}

}  // namespace ptxlab::cpu::codegen
