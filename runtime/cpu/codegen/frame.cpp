#include "runtime/cpu/codegen/frame.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include <algorithm>

namespace ptxlab::cpu::codegen {
namespace {

/// Most of these operations leave the loop over warps, or fold into an address.
constexpr unsigned most_recomputed = 16;

std::uint32_t bytes_in(IrValue value) {
  return round_up(value->getType()->getPrimitiveSizeInBits(), 8) / 8;
}
std::uint32_t alignment_for(std::uint32_t bytes) { return std::min(bytes, 64U); }

}  // namespace

std::uint32_t FrameLayout::place(const Key& key) {
  const std::uint32_t size = std::get<2>(key);
  const auto [entry, is_new] = places_.try_emplace(key, round_up(size_, alignment_for(size)));
  if (is_new) size_ = entry->second + size;
  return entry->second;
}

std::uint32_t FrameLayout::home_of(IrValue value) const {
  const auto [home, overwrites] = homes_.lookup(value);
  return overwrites == overwrites_.lookup(home) ? home : 0;
}

unsigned FrameLayout::cost_to_recompute(IrValue value, unsigned depth) {
  constexpr unsigned too_much = most_recomputed + 1;
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr) return 0;
  if (const auto known = costs_.find(value); known != costs_.end()) return known->second;
  const bool is_free = instruction->hasMetadata(llvm::LLVMContext::MD_invariant_load) ||
                       llvm::isa<llvm::GetElementPtrInst, llvm::ZExtInst, llvm::TruncInst>(value);
  const bool is_cheap =
      llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::ICmpInst, llvm::SelectInst>(value) &&
      !value->getType()->isFPOrFPVectorTy() && llvm::isSafeToSpeculativelyExecute(instruction);
  if (value->getType()->isVectorTy() || !(is_free || is_cheap) || depth > 2 * too_much)
    return too_much;
  unsigned cost = is_free ? 0 : 1;
  for (IrValue operand : instruction->operands()) cost += cost_to_recompute(operand, depth + 1);
  return costs_[value] = std::min(cost, too_much);
}

bool FrameLayout::need_not_save(IrValue value) {
  return cost_to_recompute(value, 0) <= most_recomputed;
}

std::uint32_t FrameLayout::save(Ir& ir, IrValue value, ValueId id, std::uint32_t part) {
  const std::uint32_t to = place({id, part, bytes_in(value)});
  if (home_of(value) == to) return to;
  ir.CreateAlignedStore(value, ir.frame_field(to), llvm::Align(alignment_for(bytes_in(value))));
  ++overwrites_[to];
  return to;
}

IrValue FrameLayout::restore(Ir& ir, IrValue value, std::uint32_t from) {
  IrValue copy = ir.CreateAlignedLoad(value->getType(), ir.frame_field(from),
                                      llvm::Align(alignment_for(bytes_in(value))));
  ir.facts.assume(copy, ir.facts.of(value));
  ir.facts.assume_slope(copy, ir.facts.slope(value));
  set_home(copy, from);
  return copy;
}

}  // namespace ptxlab::cpu::codegen
