#include "runtime/cpu/codegen/interleave.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <set>
#include <vector>

#include "runtime/cpu/codegen/jam.hpp"

namespace ptxlab::cpu::codegen {
namespace {

using llvm::Instruction;

constexpr unsigned vector_bits = 512;
// A host, roughly. Time counts the slots in which it can start a vector instruction. Both figures
// are about twice the real ones, since a spill costs less than a stall.
constexpr unsigned slots_per_cycle = 6;
constexpr unsigned usable_registers = 60;
constexpr unsigned most_candidates = 24;

unsigned registers_of(const llvm::Value& value) {
  const llvm::Type* type = value.getType();
  if (!type->isVectorTy() || type->isIntOrIntVectorTy(1)) return 0;
  return llvm::divideCeil(type->getPrimitiveSizeInBits(), vector_bits);
}

bool is_rare_choice(const Instruction& instruction) {
  return llvm::isa<llvm::SelectInst>(instruction) && instruction.getType()->isVectorTy() &&
         !instruction.getOperand(0)->getType()->isVectorTy() &&
         instruction.hasMetadata(llvm::LLVMContext::MD_prof);
}

/// LLVM may have inverted the condition.
unsigned rare_operand(const Instruction& choice) {
  std::uint64_t yes = 0;
  std::uint64_t no = 0;
  llvm::extractBranchWeights(choice, yes, no);
  return yes < no ? 1 : 2;
}

/// What only the unlikely side of `choice` needs, last first.
std::vector<Instruction*> rare_side(Instruction& choice) {
  std::vector<Instruction*> side;
  llvm::SmallPtrSet<const llvm::User*, 16> members;
  const llvm::Use& rare = choice.getOperandUse(rare_operand(choice));
  std::vector<llvm::Value*> pending = {rare.get()};
  while (!pending.empty()) {
    auto* candidate = llvm::dyn_cast<Instruction>(pending.back());
    pending.pop_back();
    if (candidate == nullptr || candidate->getParent() != choice.getParent() ||
        llvm::isa<llvm::PHINode>(candidate) || candidate->mayReadOrWriteMemory() ||
        is_rare_choice(*candidate) ||
        !llvm::all_of(candidate->uses(),
                      [&](const llvm::Use& use) {
                        return members.contains(use.getUser()) || &use == &rare;
                      }) ||
        !members.insert(candidate).second)
      continue;
    side.push_back(candidate);
    pending.insert(pending.end(), candidate->value_op_begin(), candidate->value_op_end());
  }
  return side;
}

/// Follows the block's order, and fills the slots in which that would stall with later
/// instructions.
class Scheduler {
 public:
  explicit Scheduler(llvm::BasicBlock& block) : end_(*block.getTerminator()) {
    for (Instruction& instruction : llvm::make_range(block.getFirstNonPHIIt(), end_.getIterator()))
      add(instruction);
    for (const Node& node : nodes_) {
      if (!is_rare_choice(*node.instruction)) continue;
      for (const Instruction* member : rare_side(*node.instruction)) {
        Node& rare = nodes_[index_.lookup(member)];
        rare.is_lazy = true;
        rare.registers = 0;
      }
    }
  }

  void run() {
    for (unsigned i = 0; i < nodes_.size(); ++i) {
      if (nodes_[i].sources.empty()) offer(i);
    }
    while (!ready_.empty()) {
      const unsigned next = choose();
      ready_.erase(next);
      Node& node = nodes_[next];
      now_ = std::max(now_, node.time);
      place(next);
      const unsigned cycles = cycles_of(*node.instruction);
      node.time = now_ + cycles * slots_per_cycle;
      if (cycles != 0) now_ += std::max(node.registers, 1U);
      release(next);
    }
    for (unsigned i = 0; i < nodes_.size(); ++i) place(i);
  }

 private:
  struct Node {
    Instruction* instruction;
    unsigned registers = 0;
    /// Scalar work, loads and the like go just in front of their first user.
    bool is_lazy = false;
    bool is_placed = false;
    llvm::SmallVector<unsigned, 3> sources;  ///< All that must come before it.
    llvm::SmallVector<unsigned, 3> followers;
    unsigned waits_for = 0;
    unsigned unplaced_followers = 0;
    unsigned time = 0;  ///< When its sources are ready, and once it is placed, its result.
  };

  void add(Instruction& instruction) {
    const unsigned own = index_[&instruction] = nodes_.size();
    Node& node = nodes_.emplace_back(Node{&instruction, registers_of(instruction)});
    const auto follow = [&](unsigned source) {
      if (!nodes_[source].followers.empty() && nodes_[source].followers.back() == own) return;
      node.sources.push_back(source);
      nodes_[source].followers.push_back(own);
      ++nodes_[source].unplaced_followers;
      ++node.waits_for;
    };
    bool takes_vector = false;
    for (const llvm::Value* operand : instruction.operand_values()) {
      const auto source = index_.find(operand);
      if (source != index_.end()) follow(source->second);
      takes_vector |= operand->getType()->isVectorTy() && !llvm::isa<llvm::Constant>(operand) &&
                      (source == index_.end() || !llvm::isa<llvm::InsertElementInst>(operand));
    }
    const bool has_effect = instruction.mayHaveSideEffects();
    node.is_lazy =
        !has_effect && (!takes_vector || llvm::isa<llvm::InsertElementInst>(instruction));
    if (!has_effect && !instruction.mayReadFromMemory()) return;
    if (const unsigned warp = jammed_warp_of(instruction); warp != warp_) {
      warp_ = warp;
      last_effect_.reset();
      reads_.clear();
    }
    if (last_effect_) follow(*last_effect_);
    if (!has_effect) return reads_.push_back(own);
    for (const unsigned read : std::exchange(reads_, {})) follow(read);
    last_effect_ = own;
    // The stores of all the warps keep their order.
    if (is_prefetch(instruction)) return;
    if (last_store_) follow(*last_store_);
    last_store_ = own;
  }

  void offer(unsigned i) {
    if (nodes_[i].is_lazy) return release(i);
    ready_.insert(i);
  }

  void release(unsigned done) {
    for (std::vector<unsigned> pending = {done}; !pending.empty();) {
      const Node& node = nodes_[pending.back()];
      pending.pop_back();
      for (const unsigned i : node.followers) {
        nodes_[i].time = std::max(nodes_[i].time, node.time);
        if (--nodes_[i].waits_for != 0) continue;
        nodes_[i].is_lazy ? pending.push_back(i) : static_cast<void>(ready_.insert(i));
      }
    }
  }

  [[nodiscard]] bool fits(const Node& node) const {
    unsigned after = live_ + node.registers;
    for (const unsigned i : node.sources) {
      const Node& source = nodes_[i];
      if (!source.is_placed) after += source.registers;
      if (source.unplaced_followers == 1) after -= source.registers;
    }
    return after <= std::max(live_, usable_registers);
  }

  [[nodiscard]] unsigned choose() const {
    unsigned best = *ready_.begin();
    unsigned tried = 0;
    for (const unsigned i : ready_) {
      if (nodes_[best].time <= now_ || ++tried > most_candidates) break;
      if (nodes_[i].time < nodes_[best].time && fits(nodes_[i])) best = i;
    }
    return best;
  }

  /// With the lazy instructions that it needs.
  void place(unsigned wanted) {
    std::set<unsigned> all;
    for (std::vector<unsigned> pending = {wanted}; !pending.empty();) {
      const unsigned i = pending.back();
      pending.pop_back();
      if (std::exchange(nodes_[i].is_placed, true)) continue;
      all.insert(i);
      pending.insert(pending.end(), nodes_[i].sources.begin(), nodes_[i].sources.end());
    }
    for (const unsigned i : all) {
      const Node& node = nodes_[i];
      node.instruction->moveBefore(&end_);
      if (!node.followers.empty()) live_ += node.registers;
      for (const unsigned source : node.sources) {
        if (--nodes_[source].unplaced_followers == 0) live_ -= nodes_[source].registers;
      }
    }
  }

  Instruction& end_;
  std::vector<Node> nodes_;
  llvm::DenseMap<const llvm::Value*, unsigned> index_;
  unsigned warp_ = 0;
  std::optional<unsigned> last_store_;
  std::optional<unsigned> last_effect_;  ///< Of `warp_`, as are the reads since.
  std::vector<unsigned> reads_;
  std::set<unsigned> ready_;
  unsigned now_ = 0;
  unsigned live_ = 0;
};

void make_branch(Instruction& choice) {
  const std::vector<Instruction*> side = rare_side(choice);
  llvm::BasicBlock* before = choice.getParent();
  const unsigned rare = rare_operand(choice);
  llvm::MDNode* weights = choice.getMetadata(llvm::LLVMContext::MD_prof);
  Instruction* end =
      rare == 1 ? llvm::SplitBlockAndInsertIfThen(choice.getOperand(0), &choice, false, weights)
                : llvm::SplitBlockAndInsertIfElse(choice.getOperand(0), &choice, false, weights);
  for (Instruction* member : llvm::reverse(side)) member->moveBefore(end);
  llvm::PHINode* phi = llvm::PHINode::Create(choice.getType(), 2, "", &choice);
  phi->addIncoming(choice.getOperand(rare), end->getParent());
  phi->addIncoming(choice.getOperand(3 - rare), before);
  choice.replaceAllUsesWith(phi);
  choice.eraseFromParent();
}

}  // namespace

bool is_prefetch(const Instruction& instruction) {
  using namespace llvm::PatternMatch;
  return match(&instruction, m_Intrinsic<llvm::Intrinsic::prefetch>());
}

unsigned cycles_of(const Instruction& instruction) {
  switch (instruction.getOpcode()) {
    case Instruction::BitCast:
    case Instruction::ExtractValue: return 0;
    case Instruction::FDiv: return 12;
    case Instruction::Call:
    case Instruction::FMul:
    case Instruction::Mul:
    case Instruction::FPToSI:
    case Instruction::SIToFP:
    case Instruction::ICmp:
    case Instruction::FCmp: return 4;
    default: return 2;
  }
}

void interleave(llvm::Function& function, VectorIsa isa) {
  // With AVX2, each instruction is four independent ones, and no register is to spare.
  if (isa == VectorIsa::avx512) {
    jam_warps(function);
    for (llvm::BasicBlock& block : llvm::drop_begin(function)) Scheduler(block).run();
  }
  std::vector<Instruction*> choices;
  for (Instruction& instruction : llvm::instructions(function)) {
    if (is_rare_choice(instruction)) choices.push_back(&instruction);
  }
  for (Instruction* choice : choices) make_branch(*choice);
}

}  // namespace ptxlab::cpu::codegen
