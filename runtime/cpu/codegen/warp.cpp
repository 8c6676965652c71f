// Special registers, kernel parameters, shuffles and votes.

#include <llvm/IR/MDBuilder.h>

#include <algorithm>
#include <numeric>

#include "runtime/cpu/codegen/algebra.hpp"
#include "runtime/cpu/codegen/step.hpp"
#include "runtime/cpu/program/special.hpp"

namespace ptxlab::cpu::codegen {
namespace {

using ir::Flag;
using ir::SpecialRegister;

IrValue within(Ir& ir, IrValue value, std::uint64_t least, std::uint64_t most, unsigned zeros = 0) {
  const auto range = llvm::ConstantRange::getNonEmpty({32, least}, llvm::APInt(32, most) + 1);
  ir.facts.assume(value, {range, zeros});
  // In a vector, the lanes that do not exist may hold anything.
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
      load != nullptr && !value->getType()->isVectorTy()) {
    load->setMetadata(
        llvm::LLVMContext::MD_range,
        llvm::MDBuilder(ir.getContext()).createRange(range.getLower(), range.getUpper()));
  }
  return value;
}

/// Affine if the lanes of every warp of the block differ from their first in the same way.
LaneValue thread_index(Ir& ir, unsigned axis) {
  const auto& block = ir.block().size;
  const auto index_of = [&](std::uint32_t thread) {
    return std::int64_t{axis == 0   ? thread % block[0]
                        : axis == 1 ? thread / block[0] % block[1]
                                    : thread / block[0] / block[1]};
  };
  const std::uint32_t threads = block[0] * block[1] * block[2];
  Offsets offsets{};
  std::uint32_t largest = 0;
  std::uint32_t bits = 0;
  for (std::uint32_t thread = 0; thread < threads; ++thread) {
    const unsigned lane = thread % warp_size;
    const std::int64_t first = index_of(thread - lane);
    if (thread < warp_size) offsets[lane] = index_of(thread);
    if (index_of(thread) - first != offsets[lane]) {
      IrValue rows = ir.from_frame(ir.getPtrTy(), offsetof(WarpFrame, thread_indices));
      IrValue row = ir.invariant(Ir::row_of(ir.getInt32Ty()), rows, axis * sizeof(Row32));
      return lanes_of(ir, within(ir, row, 0, block[axis] - 1));
    }
    largest = std::max<std::uint32_t>(largest, first);
    bits |= first;
  }
  // Lanes that do not exist continue the pattern, which keeps accesses contiguous.
  for (std::uint32_t lane = threads; axis == 0 && threads == block[0] && lane < warp_size; ++lane)
    offsets[lane] = lane;
  if (largest == 0) return {.affine = make_affine(ir, {ir.getInt32(0)}, offsets)};
  // The products stay whole numbers of warps where they can, which LLVM does not see for itself.
  const std::uint32_t step = axis == 0 ? 1 : axis == 1 ? block[0] : block[0] * block[1];
  const std::uint32_t common = std::gcd(step, warp_size);
  IrValue first = ir.CreateUDiv(ir.CreateNUWMul(ir.warp_index(), ir.getInt32(warp_size / common)),
                                ir.getInt32(step / common));
  if (step * block[axis] < threads) first = ir.CreateURem(first, ir.getInt32(block[axis]));
  return {.affine =
              make_affine(ir, {within(ir, first, 0, largest, std::countr_zero(bits))}, offsets)};
}

std::optional<LaneValue> special(Ir& ir, SpecialRead read) {
  if (read.part > 2) return {};
  const auto from_context = [&](std::size_t array, std::uint64_t least, std::uint64_t most) {
    return lanes_of(
        ir, within(ir, ir.from_context(ir.getInt32Ty(), array + 4 * read.part), least, most));
  };
  const std::uint32_t blocks = ir.request.specialisation.grid[read.part];
  switch (read.which) {
    case SpecialRegister::tid: return thread_index(ir, read.part);
    case SpecialRegister::ntid: return lanes_of(ir, ir.getInt32(ir.block().size[read.part]));
    case SpecialRegister::cluster_ctarank:
      return lanes_of(
          ir, within(ir, ir.from_context(ir.getInt32Ty(), offsetof(BlockContext, rank)), 0, 255));
    case SpecialRegister::ctaid: {
      LaneValue index = from_context(offsetof(BlockContext, block_index),
                                     ir.blocks.first[read.part], ir.blocks.last[read.part]);
      if (read.part == 0 && !index.constant()) ir.facts.assume_slope(index.scalar(), 1);
      return index;
    }
    case SpecialRegister::nctaid:
      return from_context(offsetof(BlockContext, grid), std::max(blocks, 1U),
                          blocks != 0 ? blocks : ir.blocks.last[read.part] + 1);
    case SpecialRegister::warpid:
      return lanes_of(ir, within(ir, ir.warp_index(), 0, (ir.block().threads() - 1) / warp_size));
    case SpecialRegister::laneid:
    case SpecialRegister::lanemask_eq:
    case SpecialRegister::lanemask_le:
    case SpecialRegister::lanemask_lt:
    case SpecialRegister::lanemask_ge:
    case SpecialRegister::lanemask_gt: {
      Offsets values;
      for (unsigned lane = 0; lane < warp_size; ++lane)
        values[lane] = lane_constant(read.which, lane);
      return lanes_of(ir, ir.row_constant(ir.getInt32Ty(), values));
    }
    default: return {};
  }
}

LaneValues shuffle(const Step& step) {
  Ir& ir = step.ir;
  const Flag mode = step.op.modes.variant;
  const LaneValue offered = blend(ir, step.active, step.in[0], lanes_of(ir, ir.getInt32(0)));
  IrValue values = vector_of(ir, offered);
  const LaneValue distance = extend(ir, step.bits(1), 5, false);
  if (mode == Flag::idx && distance.scalar() != nullptr && step.in[2].constant() == 31) {
    return {lanes_of(ir, ir.CreateExtractElement(values, distance.scalar()), offered.nans),
            lanes_of(ir, ir.getTrue())};
  }

  IrValue lane = vector_of(ir, *special(ir, {SpecialRegister::laneid}));
  IrValue b = vector_of(ir, distance);
  IrValue control = vector_of(ir, step.bits(2));
  IrValue segment = ir.CreateAnd(ir.CreateLShr(control, 8), 31);
  const auto in_segment = [&](IrValue index) {
    return ir.CreateOr(ir.CreateAnd(lane, segment), ir.CreateAnd(index, ir.CreateXor(segment, 31)));
  };
  IrValue source = mode == Flag::up     ? ir.CreateSub(lane, b)
                   : mode == Flag::down ? ir.CreateAdd(lane, b)
                   : mode == Flag::bfly ? ir.CreateXor(lane, b)
                                        : in_segment(b);
  IrValue valid = mode == Flag::up ? ir.CreateICmpSGE(source, in_segment(control))
                                   : ir.CreateICmpSLE(source, in_segment(control));
  return {lanes_of(ir, permute(ir, values, ir.CreateSelect(valid, source, lane)), offered.nans),
          lanes_of(ir, valid)};
}

LaneValue vote(const Step& step) {
  Ir& ir = step.ir;
  IrValue ayes = mask_bits(ir, both(ir, step.in[0], step.active));
  IrValue some = ir.CreateIsNotNull(ayes);
  IrValue every = ir.CreateICmpEQ(ayes, mask_bits(ir, step.active));
  const Flag mode = step.op.modes.variant;
  return lanes_of(ir, mode == Flag::ballot ? ayes
                      : mode == Flag::any  ? some
                      : mode == Flag::all  ? every
                                           : ir.CreateOr(every, ir.CreateNot(some)));
}

}  // namespace

Results compile_launch_value(const Step& step) {
  Ir& ir = step.ir;
  if (step.op.kind == OpKind::special) {
    const std::optional<LaneValue> value = special(ir, SpecialRead::of(step.op));
    return value ? Results({*value}) : std::nullopt;
  }
  if (step.op.kind != OpKind::parameter) return {};
  if (IrValue known = ir.arguments.value_of(step.op)) return LaneValues{lanes_of(ir, known)};
  const unsigned bits = std::min(ir::bit_width(step.op.type), 64U);
  IrValue parameters = ir.from_context(ir.getPtrTy(), offsetof(BlockContext, parameters));
  IrValue value = ir.invariant(ir.getIntNTy(bits), parameters, step.op.offset);
  return LaneValues{lanes_of(
      ir, ir.CreateIntCast(value, ir.getIntNTy(std::max(bits, 32U)), ir::is_signed(step.op.type)))};
}

Results compile_warp(const Step& step) {
  switch (step.op.kind) {
    case OpKind::shuffle: return shuffle(step);
    case OpKind::vote:
      if (step.in[1].constant() != all_lanes) return {};
      return LaneValues{vote(step)};
    case OpKind::active_mask: return LaneValues{lanes_of(step.ir, mask_bits(step.ir, step.active))};
    case OpKind::warp_sync: return LaneValues{};
    default: return {};
  }
}

}  // namespace ptxlab::cpu::codegen
