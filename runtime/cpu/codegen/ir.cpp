#include "runtime/cpu/codegen/ir.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Host.h>

namespace ptxlab::cpu::codegen {

Ir::Ir(llvm::Function& function, const CodeRequest& code_request, const BlockRange& range,
       OffsetPool& pool)
    : IRBuilder(function.getContext(), llvm::TargetFolder(function.getParent()->getDataLayout())),
      request(code_request),
      program(code_request.program),
      blocks(range),
      access_groups(block().is_counted ? group_accesses(program) : AccessGroups{}),
      arguments(*this),
      function_(function),
      pool_(pool) {
  SetInsertPoint(new_block());
}

llvm::IntegerType* Ir::cell_type(Width width) {
  return getIntNTy(width == Width::pred ? 1 : width == Width::b32 ? 32 : 64);
}

IrValue Ir::like(IrValue like, std::uint64_t bits) {
  const unsigned width = like->getType()->getScalarSizeInBits();
  return llvm::ConstantInt::get(like->getType(), llvm::APInt(64, bits).zextOrTrunc(width));
}

IrValue Ir::row_constant(llvm::Type* element, const Offsets& values) {
  llvm::SmallVector<llvm::Constant*, warp_size> constants;
  for (const std::int64_t value : values) {
    constants.push_back(llvm::ConstantInt::get(
        element, llvm::APInt(64, value).zextOrTrunc(element->getIntegerBitWidth())));
  }
  return llvm::ConstantVector::get(constants);
}

IrValue Ir::conjunction(IrValue a, IrValue b) {
  if (a == like(a, 1)) return b;
  return b == like(b, 1) ? a : CreateAnd(a, b);
}

IrValue Ir::concatenate(llvm::ArrayRef<IrValue> vectors) {
  return vectors.size() == 1 ? vectors[0] : llvm::concatenateVectors(*this, vectors);
}

IrValue Ir::interleave(IrValue a, IrValue b, bool upper, unsigned run) {
  const unsigned count = llvm::cast<llvm::FixedVectorType>(a->getType())->getNumElements();
  const unsigned group = 128 / a->getType()->getScalarSizeInBits();
  llvm::SmallVector<int, 64> picks;
  for (unsigned i = 0; i < count; ++i) {
    const unsigned within = i % group / (2 * run) * run + i % run + (upper ? group / 2 : 0);
    picks.push_back(static_cast<int>(i / run % 2 * count + i / group * group + within));
  }
  return CreateShuffleVector(a, b, picks);
}

IrValue Ir::slice(IrValue vector, unsigned first, unsigned count) {
  return CreateShuffleVector(vector, llvm::createSequentialMask(first, count, 0));
}

IrValue Ir::byte_address(IrValue base, std::uint64_t offset) {
  return offset == 0 ? base : CreatePtrAdd(base, getInt64(offset));
}

IrValue Ir::invariant(llvm::Type* type, IrValue base, std::uint64_t offset) {
  llvm::LoadInst* load = CreateAlignedLoad(type, byte_address(base, offset), llvm::Align(1));
  load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(getContext(), {}));
  return load;
}

IrValue Ir::from_context(llvm::Type* type, std::size_t offset) {
  auto* load = llvm::cast<llvm::LoadInst>(invariant(type, function_.getArg(1), offset));
  // This lets LLVM take a load out of its loop, wherever in the loop it is.
  const std::size_t bytes = offset == offsetof(BlockContext, parameters) ? program.parameter_bytes
                            : offset == offsetof(BlockContext, argument_ranges)
                                ? request.specialisation.arguments.size() * sizeof(Range)
                                : 0;
  if (bytes != 0) {
    load->setMetadata(
        llvm::LLVMContext::MD_dereferenceable,
        llvm::MDNode::get(getContext(), llvm::ConstantAsMetadata::get(getInt64(bytes))));
  }
  return load;
}

IrValue Ir::stack_space(std::uint64_t bytes) {
  llvm::BasicBlock& entry = function_.getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin())
      .CreateAlloca(llvm::ArrayType::get(getInt8Ty(), bytes));
}

IrValue Ir::scratch(unsigned index) {
  while (scratch_.size() <= index) {
    scratch_.push_back(stack_space(sizeof(Row64)));
    llvm::cast<llvm::AllocaInst>(scratch_.back())->setAlignment(llvm::Align(64));
  }
  return scratch_[index];
}

llvm::BasicBlock* Ir::new_block() { return llvm::BasicBlock::Create(getContext(), "", &function_); }

void Ir::branch(IrValue condition, llvm::BasicBlock* yes, llvm::BasicBlock* no, Odds odds) {
  llvm::MDBuilder weights(getContext());
  CreateCondBr(condition, yes, no,
               odds == Odds::likely     ? weights.createLikelyBranchWeights()
               : odds == Odds::unlikely ? weights.createUnlikelyBranchWeights()
                                        : nullptr);
}

bool Ir::unless(IrValue condition, Odds odds, llvm::function_ref<void()> otherwise) {
  if (condition == getTrue()) return true;
  if (condition == getFalse()) {
    otherwise();
    return false;
  }
  llvm::BasicBlock* holds = new_block();
  llvm::BasicBlock* fails = new_block();
  branch(condition, holds, fails, odds);
  SetInsertPoint(fails);
  otherwise();
  SetInsertPoint(holds);
  return true;
}

IrValue Ir::rarely(IrValue is_rare, IrValue general, IrValue usual) {
  // Without mask registers, packing the lanes' answers together costs more than combining them.
  if (const auto* test = llvm::dyn_cast<llvm::CmpInst>(is_rare); test != nullptr && !has_avx512()) {
    const unsigned native = 256 / test->getOperand(0)->getType()->getScalarSizeInBits();
    for (unsigned lanes = is_rare->getType()->getPrimitiveSizeInBits() / 2; lanes >= native;
         lanes /= 2)
      is_rare = CreateOr(slice(is_rare, 0, lanes), slice(is_rare, lanes, lanes));
  }
  IrValue any = CreateIsNotNull(
      CreateBitCast(is_rare, getIntNTy(is_rare->getType()->getPrimitiveSizeInBits())));
  if (llvm::isa<llvm::Constant>(any)) return any == getFalse() ? usual : general;
  llvm::SelectInst* choice = Insert(llvm::SelectInst::Create(any, general, usual));
  choice->setMetadata(llvm::LLVMContext::MD_prof,
                      llvm::MDBuilder(getContext()).createUnlikelyBranchWeights());
  return choice;
}

bool host_has(llvm::StringRef feature) {
  static const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return features.lookup(feature);
}

IrValue permute(Ir& ir, IrValue values, IrValue from) {
  if (auto* known = llvm::dyn_cast<llvm::Constant>(from))
    return ir.CreateShuffleVector(values, values, known);
  const unsigned size = ir.has_avx512() ? 16 : 8;
  IrValues pieces;
  for (unsigned first = 0; first < warp_size; first += size) {
    IrValue indices = ir.slice(from, first, size);
    if (ir.has_avx512()) {
      pieces.push_back(
          ir.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_d_512, {},
                             {ir.slice(values, 0, size), indices, ir.slice(values, size, size)}));
      continue;
    }
    IrValue piece = nullptr;
    for (unsigned source = 0; source < warp_size; source += size) {
      IrValue picked = ir.CreateIntrinsic(llvm::Intrinsic::x86_avx2_permd, {},
                                          {ir.slice(values, source, size), indices});
      piece = source == 0
                  ? picked
                  : ir.CreateSelect(ir.CreateICmpSGT(indices, Ir::like(indices, source - 1)),
                                    picked, piece);
    }
    pieces.push_back(piece);
  }
  return ir.concatenate(pieces);
}

void Cases::add(IrValue condition, Odds odds, llvm::function_ref<IrValues()> body) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(condition);
  if (complete_ || (constant != nullptr && constant->isZero())) return;
  complete_ = constant != nullptr;
  llvm::BasicBlock* next = nullptr;
  if (!complete_) {
    llvm::BasicBlock* taken = ir_.new_block();
    next = ir_.new_block();
    ir_.branch(condition, taken, next, odds);
    ir_.SetInsertPoint(taken);
  }
  IrValues results = body();
  ends_.emplace_back(ir_.GetInsertBlock(), std::move(results));
  if (!complete_) ir_.SetInsertPoint(next);
}

IrValues Cases::otherwise(llvm::function_ref<IrValues()> body) {
  add(ir_.getTrue(), Odds::even, body);
  if (ends_.size() == 1) return ends_[0].second;
  llvm::BasicBlock* join = ir_.new_block();
  for (const auto& [block, results] : ends_) {
    ir_.SetInsertPoint(block);
    ir_.CreateBr(join);
  }
  ir_.SetInsertPoint(join);
  IrValues merged;
  for (std::size_t i = 0; i < ends_[0].second.size(); ++i) {
    llvm::PHINode* phi = ir_.CreatePHI(ends_[0].second[i]->getType(), ends_.size());
    for (const auto& [block, results] : ends_) phi->addIncoming(results[i], block);
    merged.push_back(phi);
  }
  return merged;
}

}  // namespace ptxlab::cpu::codegen
