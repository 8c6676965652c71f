#include "runtime/cpu/codegen/real.hpp"

#include <llvm/IR/Module.h>

#include "runtime/cpu/codegen/assembly.hpp"

namespace ptxlab::cpu::codegen {
namespace {

/// AVX-512 permutes 32 entries at once, which is far quicker than loading for each lane.
IrValue look_up_in_registers(Ir& ir, std::span<const std::uint32_t> table, IrValue indices) {
  if (table.size() <= warp_size) {
    Offsets entries{};
    std::ranges::copy(table, entries.begin());
    return permute(ir, ir.row_constant(ir.getInt32Ty(), entries), indices);
  }
  const std::size_t half = std::bit_ceil(table.size()) / 2;
  return ir.CreateSelect(ir.CreateIsNull(ir.CreateAnd(indices, half)),
                         look_up_in_registers(ir, table.first(half), indices),
                         look_up_in_registers(ir, table.subspan(half), indices));
}

}  // namespace

IrValue constant_table(Ir& ir, std::span<const std::uint32_t> table) {
  llvm::Module& module = *ir.GetInsertBlock()->getModule();
  llvm::Constant* entries =
      llvm::ConstantDataArray::get(ir.getContext(), llvm::ArrayRef(table.data(), table.size()));
  const auto known = llvm::find_if(module.globals(), [&](const llvm::GlobalVariable& global) {
    return global.hasInitializer() && global.getInitializer() == entries;
  });
  if (known != module.global_end()) return &*known;
  return new llvm::GlobalVariable(module, entries->getType(), true,
                                  llvm::GlobalValue::PrivateLinkage, entries);
}

Real unless_rare(Truth is_rare, Real usual, llvm::function_ref<Real()> general) {
  return {is_rare.ir, is_rare.ir->rarely(is_rare.value, general().value, usual.value)};
}

Word look_up(std::span<const std::uint32_t> table, Word index) {
  Ir& ir = *index.ir;
  const bool is_vector = index.value->getType()->isVectorTy();
  if (is_vector && ir.has_avx512() && !llvm::isa<llvm::Constant>(index.value))
    return {&ir, look_up_in_registers(ir, table, index.value)};
  IrValue base = constant_table(ir, table);
  IrValue offset = (index << 2U).value;
  return {&ir, is_vector ? gather_words(ir, base, offset)
                         : ir.invariant(ir.getInt32Ty(), ir.CreatePtrAdd(base, offset), 0)};
}

}  // namespace ptxlab::cpu::codegen
