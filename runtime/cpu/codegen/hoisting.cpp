#include "runtime/cpu/codegen/hoisting.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <vector>

#include "runtime/cpu/tier/abi.hpp"

namespace ptxlab::cpu::codegen {
namespace {

llvm::MDNode* tag_for(llvm::LLVMContext& context, llvm::StringRef space) {
  llvm::MDBuilder builder(context);
  llvm::MDNode* type = builder.createTBAAScalarTypeNode(space, builder.createTBAARoot("ptxlab"));
  return builder.createTBAAStructTagNode(type, type, 0);
}

}  // namespace

void fold_loop_checks(llvm::Function& function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  if (loops.empty()) return;
  std::vector<std::pair<llvm::ICmpInst*, bool>> known;
  {
    const llvm::TargetLibraryInfoImpl calls(llvm::Triple(function.getParent()->getTargetTriple()));
    llvm::TargetLibraryInfo library(calls);
    llvm::AssumptionCache assumptions(function);
    llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* test = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
      if (test == nullptr || test->use_empty() || test->isEquality() ||
          loops.getLoopFor(test->getParent()) == nullptr)
        continue;
      const auto* bound = llvm::dyn_cast<llvm::ConstantInt>(test->getOperand(1));
      if (bound == nullptr) continue;
      const llvm::SCEV* value = evolution.getSCEV(test->getOperand(0));
      const llvm::ConstantRange range =
          test->isSigned() ? evolution.getSignedRange(value) : evolution.getUnsignedRange(value);
      if (range.icmp(test->getPredicate(), bound->getValue())) known.emplace_back(test, true);
      if (range.icmp(test->getInversePredicate(), bound->getValue()))
        known.emplace_back(test, false);
    }
  }
  for (const auto& [test, holds] : known)
    test->replaceAllUsesWith(llvm::ConstantInt::getBool(function.getContext(), holds));
}

void separate_spaces(llvm::Function& function) {
  llvm::MDNode* frame = tag_for(function.getContext(), "frame");
  llvm::MDNode* shared = tag_for(function.getContext(), "shared");
  llvm::MDNode* global = tag_for(function.getContext(), "global");
  static_assert(offsetof(BlockContext, shared) == 0);
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    const llvm::Value* pointer =
        call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::masked_store
            ? call->getArgOperand(1)
            : llvm::getLoadStorePointerOperand(&instruction);
    if (pointer == nullptr) continue;
    const llvm::Value* base = llvm::getUnderlyingObject(pointer);
    const bool is_shared = llvm::getLoadStorePointerOperand(base) == function.getArg(1);
    instruction.setMetadata(llvm::LLVMContext::MD_tbaa, base == function.getArg(0) ? frame
                                                        : is_shared                ? shared
                                                        : llvm::isa<llvm::IntToPtrInst>(base)
                                                            ? global
                                                            : nullptr);
  }
}

bool accesses_shared_memory(const llvm::Instruction& instruction) {
  const llvm::MDNode* tag = instruction.getMetadata(llvm::LLVMContext::MD_tbaa);
  return tag != nullptr && tag == tag_for(instruction.getContext(), "shared");
}

}  // namespace ptxlab::cpu::codegen
