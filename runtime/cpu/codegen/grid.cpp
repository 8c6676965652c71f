#include "runtime/cpu/codegen/grid.hpp"

#include <optional>

#include "runtime/cpu/codegen/function.hpp"
#include "runtime/cpu/codegen/warp_loops.hpp"

namespace ptxlab::cpu::codegen {
namespace {

/// Along an axis with fewer blocks, most are at an end.
constexpr std::uint32_t least_with_interior = 6;
/// Of the whole grid's code, the most that the interior's may be and still earn its compile time.
constexpr double largest_interior_share = 0.75;
constexpr double largest_counted_share = 0.9;  ///< Counting adds as much to both.
constexpr unsigned most_instructions_with_interior = 12'000;

BlockRange whole_grid(const Specialisation& specialisation) {
  BlockRange range;
  for (unsigned axis = 0; axis < range.last.size(); ++axis) {
    const std::uint32_t blocks = specialisation.grid[axis];
    range.last[axis] = (blocks != 0 ? blocks : axis == 0 ? INT32_MAX : UINT16_MAX) - 1;
  }
  return range;
}

std::optional<BlockRange> interior_of(const Specialisation& specialisation) {
  BlockRange range = whole_grid(specialisation);
  for (unsigned axis = 0; axis < range.last.size(); ++axis) {
    if (specialisation.grid[axis] < least_with_interior) continue;
    ++range.first[axis];
    --range.last[axis];
  }
  return range.first != BlockRange{}.first ? std::optional(range) : std::nullopt;
}

/// Gives a function that calls `inside` for the blocks of `range`, and `outside` for the others.
llvm::Function& dispatch(const BlockRange& range, llvm::Function& inside, llvm::Function& outside) {
  llvm::Function* function = llvm::Function::Create(
      inside.getFunctionType(), llvm::Function::InternalLinkage, "", inside.getParent());
  function->setAttributes(inside.getAttributes());
  const auto new_block = [&] {
    return llvm::BasicBlock::Create(function->getContext(), "", function);
  };
  llvm::IRBuilder<> ir(new_block());
  IrValue is_inside = ir.getTrue();
  for (unsigned axis = 0; axis < range.last.size(); ++axis) {
    IrValue field = ir.CreatePtrAdd(function->getArg(1),
                                    ir.getInt64(offsetof(BlockContext, block_index) + 4 * axis));
    IrValue place =
        ir.CreateSub(ir.CreateLoad(ir.getInt32Ty(), field), ir.getInt32(range.first[axis]));
    is_inside = ir.CreateAnd(
        ir.CreateICmpULE(place, ir.getInt32(range.last[axis] - range.first[axis])), is_inside);
  }
  const std::array ways = {std::pair(new_block(), &inside), std::pair(new_block(), &outside)};
  ir.CreateCondBr(is_inside, ways[0].first, ways[1].first);
  const IrValues arguments(llvm::make_pointer_range(function->args()));
  for (const auto& [block, callee] : ways) {
    ir.SetInsertPoint(block);
    llvm::CallInst* call = ir.CreateCall(callee, arguments);
    call->setTailCall();
    call->setAttributes(callee->getAttributes());
    ir.CreateRet(call);
  }
  return *function;
}

}  // namespace

void generate(llvm::Module& module, const CodeRequest& request) {
  const WarpCode general = generate_warp(module, request, whole_grid(request.specialisation));
  const unsigned size = general.function->getInstructionCount();
  const std::optional<BlockRange> range = interior_of(request.specialisation);
  WarpCode interior;
  if (range && size <= most_instructions_with_interior) {
    interior = generate_warp(module, request, *range);
    const double largest =
        request.specialisation.block.is_counted ? largest_counted_share : largest_interior_share;
    if (interior.function->getInstructionCount() > largest * size)
      std::exchange(interior, {}).function->eraseFromParent();
  }

  const std::uint32_t frame_bytes = std::max(general.frame_bytes, interior.frame_bytes);
  llvm::Function* entry = &loop_over_warps(*general.function, frame_bytes);
  if (interior.function != nullptr)
    entry = &dispatch(*range, loop_over_warps(*interior.function, frame_bytes), *entry);
  entry->setName(function_name);
  entry->setLinkage(llvm::Function::ExternalLinkage);

  llvm::IntegerType* word = llvm::Type::getInt32Ty(module.getContext());
  auto* stride = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(frame_size_name, word));
  stride->setInitializer(llvm::ConstantInt::get(word, frame_bytes));
  stride->setConstant(true);
}

}  // namespace ptxlab::cpu::codegen
