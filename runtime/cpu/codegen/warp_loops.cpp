#include "runtime/cpu/codegen/warp_loops.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

#include "runtime/cpu/codegen/hoisting.hpp"
#include "runtime/cpu/codegen/ir.hpp"

namespace ptxlab::cpu::codegen {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

/// Instructions that two stretches may each have a copy of. Those with more in common share a loop.
constexpr std::size_t most_copied = 200;

/// Gives each use that its value does not reach a copy of that value's computation.
class Recomputer {
 public:
  explicit Recomputer(llvm::Function& function) : dominators_(function) {
    std::vector<llvm::Use*> stranded;
    for (BasicBlock& block : function) {
      for (Instruction& user : block) {
        for (llvm::Use& use : user.operands()) {
          if (!reaches(use.get(), block_of(use))) stranded.push_back(&use);
        }
      }
    }
    for (llvm::Use* use : stranded) use->set(available(use->get(), block_of(*use)));
  }

 private:
  static BasicBlock* block_of(const llvm::Use& use) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
    return phi != nullptr ? phi->getIncomingBlock(use)
                          : llvm::cast<Instruction>(use.getUser())->getParent();
  }

  [[nodiscard]] bool reaches(IrValue value, const BasicBlock* block) const {
    const auto* instruction = llvm::dyn_cast<Instruction>(value);
    return instruction == nullptr || dominators_.dominates(instruction->getParent(), block);
  }

  IrValue available(IrValue value, BasicBlock* block) {
    if (reaches(value, block)) return value;
    if (Instruction* known = copies_.lookup({value, block})) return known;
    Instruction* copy = llvm::cast<Instruction>(value)->clone();
    for (llvm::Use& use : copy->operands()) use.set(available(use.get(), block));
    copy->insertBefore(starts_.try_emplace(block, block->getFirstNonPHI()).first->second);
    return copies_[{value, block}] = copy;
  }

  llvm::DominatorTree dominators_;
  llvm::DenseMap<std::pair<IrValue, BasicBlock*>, Instruction*> copies_;
  llvm::DenseMap<BasicBlock*, Instruction*> starts_;
};

/// The code that a warp can reach from some positions before it returns.
struct Stretch {
  std::map<BlockId, BasicBlock*> entries;
  llvm::DenseSet<BasicBlock*> blocks;
  BasicBlock* start = nullptr;  ///< Of its loop.
  llvm::PHINode* position = nullptr;
};

std::vector<Stretch> find_stretches(llvm::SwitchInst& resume) {
  std::vector<Stretch> stretches;
  const auto add = [&](BlockId position, BasicBlock* entry) {
    Stretch own{{{position, entry}}};
    own.blocks.insert(llvm::df_begin(entry), llvm::df_end(entry));
    std::erase_if(stretches, [&](Stretch& other) {
      std::size_t shared = 0;
      for (BasicBlock* block : other.blocks)
        shared += own.blocks.contains(block) ? block->size() : 0;
      if (shared <= most_copied) return false;
      own.entries.merge(other.entries);
      own.blocks.insert(other.blocks.begin(), other.blocks.end());
      return true;
    });
    stretches.push_back(std::move(own));
  };
  add(position::start, resume.getDefaultDest());
  for (const auto& entry : resume.cases())
    add(entry.getCaseValue()->getZExtValue(), entry.getCaseSuccessor());
  return stretches;
}

class BlockBuilder {
 public:
  BlockBuilder(llvm::Function& warp, std::uint32_t frame_bytes)
      : warp_(warp), frame_bytes_(frame_bytes), ir_(warp.getContext()), function_(declare()) {}

  llvm::Function& build() {
    ir_.SetInsertPoint(new_block());
    auto* resume = llvm::cast<llvm::SwitchInst>(warp_.getEntryBlock().getTerminator());
    for (Instruction& instruction : warp_.getEntryBlock()) {
      if (&instruction == resume) break;
      Instruction* copy = ir_.Insert(instruction.clone());
      for (llvm::Use& use : copy->operands()) {
        if (IrValue mapped = common_.lookup(use.get())) use.set(mapped);
      }
      copy->replaceUsesOfWith(warp_.getArg(1), function_.getArg(1));
      common_[&instruction] = copy;
    }
    stretches_ = find_stretches(*resume);
    std::set<BlockId> positions;
    for (Stretch& stretch : stretches_) {
      stretch.start = new_block();
      stretch.position = llvm::PHINode::Create(ir_.getInt32Ty(), 2, "", stretch.start);
      for (const auto& [position, entry] : stretch.entries) {
        stretch_at_[position] = &stretch;
        positions.insert(position);
      }
    }
    go_to(function_.getArg(4), positions);
    for (const Stretch& stretch : stretches_) add_loop(stretch);
    return function_;
  }

 private:
  llvm::Function& declare() {
    llvm::Type* word = ir_.getInt32Ty();
    llvm::Function* function = llvm::Function::Create(
        llvm::FunctionType::get(ir_.getInt1Ty(),
                                {ir_.getPtrTy(), ir_.getPtrTy(), word, word, word, ir_.getInt1Ty()},
                                false),
        llvm::Function::InternalLinkage, "block", warp_.getParent());
    function->addRetAttr(llvm::Attribute::ZExt);
    function->addDereferenceableParamAttr(1, sizeof(BlockContext));
    return *function;
  }

  BasicBlock* new_block() { return BasicBlock::Create(ir_.getContext(), "", &function_); }

  /// Goes to where `destination(position)` says. `position` is one of `positions`.
  void choose(IrValue position, const std::set<BlockId>& positions,
              llvm::function_ref<BasicBlock*(BlockId)> destination) {
    llvm::SwitchInst* choice = ir_.CreateSwitch(position, destination(*positions.rbegin()));
    for (const BlockId id : llvm::drop_end(positions))
      choice->addCase(ir_.getInt32(id), destination(id));
  }

  void go_to(IrValue position, const std::set<BlockId>& positions) {
    choose(position, positions, [&](BlockId id) {
      stretch_at_[id]->position->addIncoming(position, ir_.GetInsertBlock());
      return stretch_at_[id]->start;
    });
  }

  void return_unless(IrValue condition, bool result) {
    BasicBlock* holds = new_block();
    BasicBlock* fails = new_block();
    ir_.CreateCondBr(condition, holds, fails);
    llvm::ReturnInst::Create(ir_.getContext(), ir_.getInt1(result), fails);
    ir_.SetInsertPoint(holds);
  }

  /// Copies the stretch for one warp, and enters it. Gives the copies' `ret` instructions.
  std::vector<llvm::ReturnInst*> copy(const Stretch& stretch, IrValue frame, IrValue index) {
    llvm::ValueToValueMapTy map;
    for (const auto& [original, copy] : common_) map[original] = copy;
    map[warp_.getArg(0)] = frame;
    map[warp_.getArg(1)] = function_.getArg(1);
    map[warp_.getArg(2)] = index;
    std::vector<BasicBlock*> copies;
    for (BasicBlock& block : warp_) {
      if (!stretch.blocks.contains(&block)) continue;
      map[&block] = copies.emplace_back(llvm::CloneBasicBlock(&block, map, "", &function_));
      for (llvm::PHINode& phi : copies.back()->phis()) {
        phi.removeIncomingValueIf(
            [&](unsigned i) { return !stretch.blocks.contains(phi.getIncomingBlock(i)); }, false);
      }
    }
    llvm::remapInstructionsInBlocks(copies, map);
    const auto positions = llvm::make_first_range(stretch.entries);
    choose(stretch.position, {positions.begin(), positions.end()},
           [&](BlockId id) { return llvm::cast<BasicBlock>(map[stretch.entries.at(id)]); });

    std::vector<llvm::ReturnInst*> returns;
    for (BasicBlock* block : copies) {
      if (auto* exit = llvm::dyn_cast<llvm::ReturnInst>(block->getTerminator()))
        returns.push_back(exit);
    }
    return returns;
  }

  void add_loop(const Stretch& stretch) {
    llvm::Type* word = ir_.getInt32Ty();
    BasicBlock* top = new_block();
    BasicBlock* bottom = new_block();
    llvm::BranchInst::Create(top, stretch.start);
    ir_.SetInsertPoint(top);
    const auto carried = [&](IrValue initial) {
      llvm::PHINode* phi = ir_.CreatePHI(word, 2);
      phi->addIncoming(initial, stretch.start);
      return phi;
    };
    llvm::PHINode* index = carried(function_.getArg(2));
    // The warps have all come to one position if these two end up equal.
    llvm::PHINode* in_all = carried(ir_.getInt32(UINT32_MAX));
    llvm::PHINode* in_any = carried(ir_.getInt32(0));
    IrValue frame = ir_.CreateGEP(llvm::ArrayType::get(ir_.getInt8Ty(), frame_bytes_),
                                  function_.getArg(0), ir_.CreateZExt(index, ir_.getInt64Ty()));
    IrValue field = ir_.CreatePtrAdd(frame, ir_.getInt64(offsetof(WarpFrame, position)));

    llvm::PHINode* next = llvm::PHINode::Create(word, 2, "", bottom);
    std::set<BlockId> outcomes;
    for (llvm::ReturnInst* exit : copy(stretch, frame, index)) {
      auto* position = llvm::cast<llvm::ConstantInt>(exit->getReturnValue());
      ir_.SetInsertPoint(exit->getParent());
      exit->eraseFromParent();
      if (position->equalsInt(position::handed_over) || position->equalsInt(position::stopped)) {
        ir_.CreateStore(position, field);
        ir_.CreateRet(ir_.getFalse());
      } else {
        outcomes.insert(position->getZExtValue());
        next->addIncoming(position, ir_.GetInsertBlock());
        ir_.CreateBr(bottom);
      }
    }

    ir_.SetInsertPoint(bottom);
    if (outcomes.empty()) {
      next->eraseFromParent();
      ir_.CreateUnreachable();
      return;
    }
    ir_.CreateStore(next, field);
    index->addIncoming(ir_.CreateAdd(index, ir_.getInt32(1), "", true, true), bottom);
    in_all->addIncoming(ir_.CreateAnd(in_all, next), bottom);
    in_any->addIncoming(ir_.CreateOr(in_any, next), bottom);
    BasicBlock* after = new_block();
    ir_.CreateCondBr(ir_.CreateICmpEQ(index->getIncomingValue(1), function_.getArg(3)), after, top,
                     llvm::MDBuilder(ir_.getContext()).createBranchWeights(1, 7));
    ir_.SetInsertPoint(after);
    if (outcomes.size() > 1)
      return_unless(ir_.CreateICmpEQ(in_all->getIncomingValue(1), in_any->getIncomingValue(1)),
                    false);
    if (outcomes.erase(position::finished) != 0) {
      if (outcomes.empty()) return static_cast<void>(ir_.CreateRet(ir_.getTrue()));
      return_unless(ir_.CreateICmpNE(next, ir_.getInt32(position::finished)), true);
    }
    return_unless(function_.getArg(5), false);
    go_to(next, outcomes);
  }

  llvm::Function& warp_;
  std::uint32_t frame_bytes_;
  llvm::IRBuilder<> ir_;
  llvm::Function& function_;
  llvm::DenseMap<IrValue, IrValue> common_;  ///< Copies of what the first block computes.
  std::vector<Stretch> stretches_;
  std::map<BlockId, Stretch*> stretch_at_;
};

}  // namespace

llvm::Function& loop_over_warps(llvm::Function& warp, std::uint32_t frame_bytes) {
  const Recomputer recomputed(warp);
  fold_loop_checks(warp);
  llvm::Function& block = BlockBuilder(warp, frame_bytes).build();
  warp.eraseFromParent();
  separate_spaces(block);
  return block;
}

}  // namespace ptxlab::cpu::codegen
