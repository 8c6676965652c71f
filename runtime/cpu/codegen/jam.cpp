#include "runtime/cpu/codegen/jam.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "runtime/cpu/codegen/hoisting.hpp"
#include "runtime/cpu/codegen/interleave.hpp"

namespace ptxlab::cpu::codegen {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

constexpr const char* warp_tag = "ptxlab.warp";
/// The host overlaps shorter chains by itself.
constexpr unsigned least_chain_cycles = 48;
constexpr unsigned most_jammed_instructions = 900;
constexpr unsigned most_warps = 4;
constexpr unsigned end_argument = 3;

/// The warp's index, if `block` is a whole loop over warps.
llvm::PHINode* index_of_loop(BasicBlock& block) {
  using namespace llvm::PatternMatch;
  llvm::Value* index = nullptr;
  llvm::ICmpInst::Predicate relation{};
  BasicBlock* after = nullptr;
  const bool is_loop = match(block.getTerminator(),
                             m_Br(m_c_ICmp(relation, m_Add(m_Value(index), m_One()),
                                           m_Specific(block.getParent()->getArg(end_argument))),
                                  m_BasicBlock(after), m_SpecificBB(&block)));
  auto* phi = llvm::dyn_cast_or_null<llvm::PHINode>(index);
  return is_loop && relation == llvm::ICmpInst::ICMP_EQ && phi != nullptr &&
                 phi->getParent() == &block && phi->getNumIncomingValues() == 2
             ? phi
             : nullptr;
}

/// How many warps it takes to keep the host busy, as far as that is safe and the code stays small.
unsigned warps_to_jam(const BasicBlock& block) {
  llvm::DenseMap<const llvm::Value*, unsigned> done;
  unsigned chain = 0;
  unsigned work = 0;
  std::array<bool, 2> uses_shared{};
  for (const Instruction& instruction : block) {
    // Anything else, such as a counter or scratch space, may pass from one warp to the next.
    const bool is_own = !instruction.mayReadOrWriteMemory() || is_prefetch(instruction) ||
                        instruction.hasMetadata(llvm::LLVMContext::MD_tbaa) ||
                        instruction.hasMetadata(llvm::LLVMContext::MD_invariant_load);
    const bool escapes = llvm::any_of(instruction.users(), [&](const llvm::User* user) {
      const auto* own = llvm::cast<Instruction>(user);
      return own->getParent() != &block &&
             !(llvm::isa<llvm::PHINode>(own) && own->getParent()->getSinglePredecessor() == &block);
    });
    if (!is_own || escapes) return 1;
    if (accesses_shared_memory(instruction)) uses_shared.at(instruction.mayWriteToMemory()) = true;
    if (!instruction.getType()->isVectorTy()) continue;
    unsigned start = 0;
    for (const llvm::Value* operand : instruction.operand_values())
      start = std::max(start, done.lookup(operand));
    const unsigned cycles = cycles_of(instruction);
    chain = std::max(chain, done[&instruction] = start + cycles);
    if (cycles != 0 &&
        !llvm::isa<llvm::ShuffleVectorInst, llvm::InsertElementInst, llvm::LoadInst>(instruction))
      ++work;
  }
  // A missing barrier should give the same wrong answer in both tiers.
  if (chain < least_chain_cycles || (uses_shared[0] && uses_shared[1])) return 1;
  // An instruction on a whole warp takes half a cycle at best.
  const unsigned wanted =
      std::min<unsigned>({2 * chain / std::max(work, 1U), most_warps,
                          most_jammed_instructions / static_cast<unsigned>(block.size())});
  return std::bit_floor(std::max(wanted, 1U));
}

/// The loop stays, for the warps that are left over.
void jam(BasicBlock& loop, llvm::PHINode& index, unsigned warps) {
  llvm::Function& function = *loop.getParent();
  llvm::LLVMContext& context = function.getContext();
  BasicBlock* before = index.getIncomingBlock(index.getIncomingBlock(0) == &loop ? 1 : 0);
  auto* exit = llvm::cast<llvm::BranchInst>(loop.getTerminator());
  BasicBlock* after = exit->getSuccessor(0);
  BasicBlock* choice = BasicBlock::Create(context, "", &function, &loop);
  BasicBlock* body = BasicBlock::Create(context, "", &function, &loop);
  before->getTerminator()->replaceSuccessorWith(&loop, choice);

  llvm::IRBuilder<> ir(choice);
  llvm::ValueToValueMapTy map;
  const auto mapped = [&](llvm::Value* value) -> llvm::Value* {
    const auto found = map.find(value);
    return found != map.end() ? static_cast<llvm::Value*>(found->second) : value;
  };
  std::vector<std::pair<llvm::PHINode*, llvm::PHINode*>> carried;
  for (llvm::PHINode& phi : loop.phis()) {
    llvm::PHINode* own = ir.CreatePHI(phi.getType(), 2);
    const int entry = phi.getBasicBlockIndex(before);
    own->addIncoming(phi.getIncomingValue(entry), before);
    phi.setIncomingValue(entry, own);
    phi.setIncomingBlock(entry, choice);
    map[&phi] = own;
    carried.emplace_back(&phi, own);
  }
  llvm::Value* left = ir.CreateSub(function.getArg(end_argument), mapped(&index));
  ir.CreateCondBr(ir.CreateICmpUGE(left, ir.getInt32(warps)), body, &loop);

  ir.SetInsertPoint(body);
  const auto next_values = [&] {
    return llvm::map_to_vector(carried, [&](const auto& phis) {
      return mapped(phis.first->getIncomingValueForBlock(&loop));
    });
  };
  for (unsigned warp = 1; warp <= warps; ++warp) {
    if (warp != 1) {
      for (const auto& [phis, value] : llvm::zip(carried, next_values())) map[phis.first] = value;
    }
    for (const Instruction& instruction :
         llvm::make_range(loop.getFirstNonPHIIt(), exit->getIterator())) {
      Instruction* copy = ir.Insert(instruction.clone());
      for (llvm::Use& use : copy->operands()) use.set(mapped(use.get()));
      copy->setMetadata(
          warp_tag, llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(ir.getInt32(warp))));
      map[&instruction] = copy;
    }
  }
  for (const auto& [phis, value] : llvm::zip(carried, next_values()))
    phis.second->addIncoming(value, body);
  for (llvm::PHINode& phi : after->phis())
    phi.addIncoming(mapped(phi.getIncomingValueForBlock(&loop)), body);
  ir.CreateCondBr(mapped(exit->getCondition()), after, choice);
}

}  // namespace

void jam_warps(llvm::Function& function) {
  for (BasicBlock* block : llvm::to_vector(llvm::make_pointer_range(function))) {
    llvm::PHINode* index = index_of_loop(*block);
    const unsigned warps = index != nullptr ? warps_to_jam(*block) : 1;
    if (warps > 1) jam(*block, *index, warps);
  }
}

unsigned jammed_warp_of(const Instruction& instruction) {
  const llvm::MDNode* tag = instruction.getMetadata(warp_tag);
  return tag == nullptr
             ? 0
             : llvm::mdconst::extract<llvm::ConstantInt>(tag->getOperand(0))->getZExtValue();
}

}  // namespace ptxlab::cpu::codegen
