// Control flow: which group of lanes runs when.
#include "runtime/cpu/codegen/function.hpp"

#include <optional>
#include <stdexcept>

#include "ptx/ir/module.hpp"
#include "runtime/cpu/codegen/algebra.hpp"
#include "runtime/cpu/codegen/counting.hpp"
#include "runtime/cpu/codegen/registers.hpp"
#include "runtime/cpu/codegen/step.hpp"
#include "runtime/cpu/codegen/waiting.hpp"
#include "runtime/cpu/codegen/warp_state.hpp"

namespace ptxlab::cpu::codegen {
namespace {

/// Loops settle in a few attempts for each level of nesting.
constexpr unsigned most_attempts = 48;
/// LLVM takes a few seconds for this many instructions of IR.
constexpr unsigned most_ir_instructions = 60'000;

/// Iterations after which a polling loop goes to the interpreter, whose scheduler can give way. One
/// that retries a compare-and-swap needs up to one for each lane; one that walks on through memory
/// is less likely to be waiting.
constexpr std::uint32_t most_retries = 40;
constexpr std::uint32_t most_walking_polls = 1 << 14;

/// Up to this many blends are cheaper than a branch around them.
constexpr unsigned cheap_blends = 3;
/// So are this many operations, with AVX-512. Both sides of `tanhf` have fewer.
constexpr unsigned most_speculated = 12;

/// What these loads of a warp bring in fits in the first-level cache.
constexpr unsigned loads_in_a_turn = 96;

/// Whether its results or output can depend on which warp runs first, without a race.
bool shows_order_of_warps(const Program& program) {
  return llvm::any_of(program.ops, [](const Op& op) {
    const bool commutes = !ir::is_float(op.type) && op.modes.variant != ir::Flag::exch &&
                          op.modes.variant != ir::Flag::cas;
    return op.polls || (op.kind == OpKind::atomic && !commutes) ||
           (op.kind == OpKind::opaque && op.instruction != nullptr &&
            op.instruction->opcode == ir::Opcode::call);
  });
}

class Generator {
 public:
  Generator(llvm::Function& function, const CodeRequest& request, const BlockRange& blocks,
            OffsetPool& pool, std::map<BlockId, LoopKnowledge>& knowledge)
      : ir_(function, request, blocks, pool),
        program_(request.program),
        live_(request.live),
        knowledge_(knowledge),
        arrivals_(program_.blocks.size()) {}

  /// False if it must be done again, with what has been learnt about the loops.
  bool run() {
    for (BlockId id = 0; id < program_.blocks.size(); ++id) {
      if (program_.blocks[id].exit == Exit::latch) latch_of_[program_.blocks[id].next] = id;
    }
    enter();
    for (BlockId id = 0; id < program_.blocks.size(); ++id) {
      if (!arrivals_[id].empty()) visit(id);
    }
    return settled_;
  }

  [[nodiscard]] std::uint32_t frame_bytes() const { return frame_.bytes(); }

 private:
  void enter() {
    llvm::BasicBlock* start = ir_.new_block();
    ir_.arguments.load();
    resume_ = ir_.CreateSwitch(ir_.resumed_position(), start);
    ir_.SetInsertPoint(start);
    const bool is_whole = ir_.block().threads() % warp_size == 0;
    WarpState state;
    state.alive() =
        is_whole ? lanes_of(ir_, ir_.getTrue())
        : ir_.block().threads() < warp_size
            ? mask_from_bits(ir_, ir_.getInt32(lane_bit(ir_.block().threads()) - 1))
            : mask_from_bits(ir_, ir_.CreateLoad(ir_.getInt32Ty(),
                                                 ir_.frame_field(offsetof(WarpFrame, alive))));
    LaneGroup group{{mask_key, state.alive()}};
    for (const ValueId id : live_[0])
      group[id] = constant(ir_, ir_.cell_type(program_.values[id].width), 0);
    park(state, 0, group, true);
    go_on(std::move(state));
  }

  [[nodiscard]] bool only_exits(BlockId id) const {
    for (;; id = program_.blocks[id].exit == Exit::branch ? program_.blocks[id].targets[0]
                                                          : program_.blocks[id].next) {
      const Block& block = program_.blocks[id];
      for (std::uint32_t i = block.begin; i < block.end_with_exit(); ++i) {
        if (program_.ops[i].kind != OpKind::nop || program_.ops[i].guard != none) return false;
      }
      if (block.exit != Exit::jump && block.exit != Exit::branch) return block.exit == Exit::exit;
    }
  }

  void retire(WarpState& state, const LaneValue& lanes) {
    state.alive() = both(ir_, state.alive(), inverse(ir_, lanes));
  }

  void park(WarpState& state, BlockId position, const LaneGroup& from, bool occupied) {
    const LaneValue& lanes = from.at(mask_key);
    if (lanes.constant() == 0) return;
    if (!ir_.block().is_counted && only_exits(position)) return retire(state, lanes);
    const auto [entry, is_new] = state.groups.try_emplace(position);
    LaneGroup& group = entry->second;
    group[mask_key] = is_new ? lanes : either(ir_, group[mask_key], lanes);
    for (const ValueId id : live_[position]) {
      const auto [slot, is_first] = group.try_emplace(id, from.at(id));
      if (!is_first) slot->second = blend(ir_, lanes, from.at(id), slot->second);
    }
    if (occupied) state.occupied.insert(position);
  }

  void go_on(WarpState state) {
    if (state.first() == none) return ir_.finish(position::finished);
    arrivals_[state.first()].push_back({ir_.GetInsertBlock(), std::move(state)});
  }

  /// Where a block goes, if it always goes one way.
  [[nodiscard]] BlockId only_successor(const Block& block) const {
    if (block.exit == Exit::jump) return block.next;
    return block.exit == Exit::branch && program_.ops[block.end].guard == none ? block.targets[0]
                                                                               : none;
  }

  /// Whether running the block with no lane costs less than a branch around it would.
  [[nodiscard]] bool is_cheap(BlockId id) const {
    const Block& block = program_.blocks[id];
    if (ir_.block().is_counted || latch_of_.contains(id) || only_successor(block) == none)
      return false;
    unsigned operations = 0;
    for (const Op& op : std::span(program_.ops).subspan(block.begin, block.end - block.begin)) {
      if (op.kind == OpKind::opaque || op.kind >= OpKind::load) return false;
      operations += op.kind > OpKind::move ? 1 : 0;
    }
    return operations <= (ir_.has_avx512() ? most_speculated : most_speculated / 4);
  }

  void speculate(BlockId id, WarpState state) {
    LaneGroup group = std::move(state.groups.extract(id).mapped());
    run_body(ir_, group, program_.blocks[id], false);
    park(state, only_successor(program_.blocks[id]), group, false);
    go_on(std::move(state));
  }

  void visit(BlockId id) {
    WarpState state = merge(ir_, std::move(arrivals_[id]), frame_);
    LaneValue& lanes = state.groups[id][mask_key];
    if (state.groups.size() == 2 && lanes.constant() != 1) lanes = state.alive();
    if (lanes.scalar() == nullptr && !state.occupied.contains(id) && is_cheap(id))
      return speculate(id, std::move(state));
    const auto skip = [&] {
      WarpState rest = state;
      rest.groups.erase(id);
      go_on(std::move(rest));
    };
    if (!state.occupied.contains(id) && !ir_.unless(any_lane(ir_, lanes), Odds::even, skip)) return;
    if (lanes.scalar() != nullptr) lanes = lanes_of(ir_, ir_.getTrue());

    const Block& block = program_.blocks[id];
    if (const auto latch = latch_of_.find(id); latch != latch_of_.end()) {
      if (exit_of(latch->second).polls)
        ir_.CreateStore(ir_.getInt32(0), poll_counter(latch->second));
      const bool has_barrier =
          std::any_of(&block, &program_.blocks[latch->second],
                      [](const Block& inner) { return inner.exit == Exit::barrier; });
      if (!knowledge_.contains(id)) {
        for (const Op& op : ops_of_loop(latch->second)) {
          knowledge_[id].written.insert(program_.results(op).begin(), program_.results(op).end());
        }
      }
      loops_.try_emplace(id, ir_, state, knowledge_[id], live_, has_barrier ? &frame_ : nullptr);
      last_header_ = id;
      ir_.is_in_loop = !has_barrier;
      ir_.regular_global_loads = 0;
      tops_[id] = ir_.GetInsertBlock();
    }
    if (block.exit == Exit::call) return hand_over(ir_, state);

    LaneGroup group = std::move(state.groups.extract(id).mapped());
    state.occupied.erase(id);
    count_block(ir_, id, group[mask_key]);
    run_body(ir_, group, block, true);
    leave(id, std::move(state), std::move(group));
  }

  [[nodiscard]] const Op& exit_of(BlockId id) const {
    return program_.ops[program_.blocks[id].end];
  }

  static LaneGroup with_mask(LaneGroup group, const LaneValue& lanes) {
    group[mask_key] = lanes;
    return group;
  }

  [[nodiscard]] unsigned count_blends(const WarpState& state, BlockId position,
                                      const LaneGroup& from) const {
    const auto group = state.groups.find(position);
    if (group == state.groups.end()) return 0;
    return llvm::count_if(group->second, [&](const auto& entry) {
      return entry.first != mask_key && entry.second != from.at(entry.first);
    });
  }

  void leave(BlockId id, WarpState state, LaneGroup group) {
    const Block& block = program_.blocks[id];
    const auto all_go_to = [&](BlockId position) {
      WarpState copy = state;
      park(copy, position, group, true);
      go_on(std::move(copy));
    };
    if (block.exit == Exit::jump) return all_go_to(block.next);
    const LaneValue guard = guard_of(ir_, group, exit_of(id));
    count_exit(ir_, exit_of(id), group[mask_key], guard);
    if (IrValue holds = guard.scalar()) {
      if (ir_.unless(holds, Odds::even, [&] { all_go_to(block.next); }))
        take_exit(id, std::move(state), std::move(group));
      return;
    }

    const LaneValue taken = both(ir_, group[mask_key], guard);
    const LaneValue rest = both(ir_, group[mask_key], inverse(ir_, guard));
    if (block.exit == Exit::branch) {
      // Lanes rarely leave a loop, so what they take with them is blended out of its way.
      const BlockId target = block.targets[0];
      if (count_blends(state, target, group) > cheap_blends && target > block.next) {
        if (!ir_.unless(any_lane(ir_, taken), Odds::even, [&] { all_go_to(block.next); })) return;
      } else if (count_blends(state, block.next, group) > cheap_blends && block.next > target) {
        if (!ir_.unless(any_lane(ir_, rest), Odds::even, [&] { all_go_to(target); })) return;
      }
      park(state, target, with_mask(group, taken), false);
    } else if (block.exit == Exit::exit) {
      retire(state, taken);
    } else if (!ir_.unless(any_lane(ir_, taken), Odds::even, [&] { all_go_to(block.next); })) {
      return;
    }
    park(state, block.next, with_mask(group, rest), false);
    if (block.exit == Exit::branch || block.exit == Exit::exit) return go_on(std::move(state));
    take_exit(id, std::move(state), with_mask(std::move(group), taken));
  }

  /// For a group that has a lane, and whose guard holds.
  void take_exit(BlockId id, WarpState state, LaneGroup group) {
    const Block& block = program_.blocks[id];
    switch (block.exit) {
      case Exit::branch: park(state, block.targets[0], group, true); return go_on(std::move(state));
      case Exit::exit: retire(state, group[mask_key]); return go_on(std::move(state));
      case Exit::table: return jump_by_table(id, std::move(state), group);
      case Exit::latch: return go_round(id, std::move(state), group);
      case Exit::collective:
        if (!meet(ir_, id, state, group, Wait::collective)) return;
        run_unguarded(ir_, group, exit_of(id));
        break;
      default:
        if (!meet(ir_, id, state, group, Wait::barrier)) return;
        count_arrival(ir_, exit_of(id));
        resume_->addCase(ir_.getInt32(id), pause(ir_, frame_, id, state, group));
    }
    park(state, block.next, group, true);
    go_on(std::move(state));
  }

  void jump_by_table(BlockId id, WarpState state, const LaneGroup& group) {
    const std::vector<BlockId>& targets = program_.blocks[id].targets;
    const LaneValue index = exact(ir_, read(ir_, group, program_.sources(exit_of(id))[0]));
    const auto lanes_where = [&](llvm::CmpInst::Predicate relation, std::size_t value) {
      return both(ir_, group.at(mask_key),
                  compare(ir_, relation, index, constant(ir_, index.type(), value)));
    };
    const auto report = [&] {
      state.groups[id] = group;
      hand_over(ir_, state);
      state.groups.erase(id);
    };
    if (!ir_.unless(
            ir_.CreateNot(any_lane(ir_, lanes_where(llvm::CmpInst::ICMP_UGE, targets.size()))),
            Odds::likely, report))
      return;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      park(state, targets[i], with_mask(group, lanes_where(llvm::CmpInst::ICMP_EQ, i)), false);
    }
    go_on(std::move(state));
  }

  IrValue poll_counter(BlockId latch) { return ir_.frame_field(frame_.counter(latch)); }

  [[nodiscard]] std::span<const Op> ops_of_loop(BlockId latch) const {
    const std::uint32_t first = program_.blocks[program_.blocks[latch].next].begin;
    return std::span(program_.ops).subspan(first, program_.blocks[latch].end - first);
  }

  [[nodiscard]] bool polls_one_place(BlockId latch) const {
    const std::span<const Op> ops = ops_of_loop(latch);
    return llvm::all_of(ops, [&](const Op& poll) {
      return !poll.polls || poll.kind == OpKind::nop || poll.ins == 0 ||
             llvm::none_of(ops, [&](const Op& op) {
               return llvm::is_contained(program_.results(op), program_.sources(poll)[0]);
             });
    });
  }

  void go_round(BlockId id, WarpState state, const LaneGroup& group) {
    const BlockId header = program_.blocks[id].next;
    const auto loop = loops_.find(header);
    if (loop == loops_.end()) throw std::runtime_error("a loop is entered only in its middle");
    park(state, header, group, true);

    const bool takes_turns = std::exchange(ir_.is_in_loop, false) && header == last_header_ &&
                             may_take_turns_ && ir_.regular_global_loads != 0;
    if (takes_turns && !count_turn(header, loop->second, state)) {
      settled_ = false;
      ir_.CreateUnreachable();
      return;
    }

    IrValue stop = ir_.CreateLoad(
        ir_.getInt8Ty(), ir_.from_context(ir_.getPtrTy(), offsetof(BlockContext, stop)), true);
    ir_.unless(ir_.CreateIsNull(stop), Odds::likely, [&] {
      ir_.CreateStore(ir_.getInt32(id), ir_.frame_field(offsetof(WarpFrame, stopped_at)));
      ir_.finish(position::stopped);
    });
    if (exit_of(id).polls) {
      IrValue count =
          ir_.CreateAdd(ir_.CreateLoad(ir_.getInt32Ty(), poll_counter(id)), ir_.getInt32(1));
      ir_.CreateStore(count, poll_counter(id));
      IrValue limit = ir_.getInt32(polls_one_place(id) ? most_retries : most_walking_polls);
      ir_.unless(ir_.CreateICmpULT(count, limit), Odds::likely, [&] { hand_over(ir_, state); });
    }
    if (takes_turns) {
      resume_->addCase(ir_.getInt32(id), give_way(ir_, frame_, id, state));
      turn_->addIncoming(turn_->getIncomingValue(0), ir_.GetInsertBlock());
    }
    settled_ &= loop->second.close(ir_, std::move(state));
  }

  /// The warps of a block mostly read the same lines, or neighbouring ones. So they take turns at a
  /// loop through global memory, and each finds in the cache what the one before has brought in.
  /// Goes round while the turn lasts, and leaves the builder where it has ended.
  /// False if the loop has not settled.
  bool count_turn(BlockId header, LoopTop& loop, const WarpState& state) {
    llvm::BasicBlock* top = tops_.at(header);
    llvm::BasicBlock* before = top->getSinglePredecessor();
    turn_ = llvm::PHINode::Create(ir_.getInt32Ty(), 3, "", top->begin());
    turn_->addIncoming(ir_.getInt32(std::max(loads_in_a_turn / ir_.regular_global_loads, 2U)),
                       before);
    IrValue left = ir_.CreateSub(turn_, ir_.getInt32(1));
    bool holds = true;
    ir_.unless(ir_.CreateIsNull(left), Odds::even, [&] {
      turn_->addIncoming(left, ir_.GetInsertBlock());
      holds = loop.close(ir_, state);
    });
    return holds;
  }

  Ir ir_;
  const Program& program_;
  const LiveValues& live_;
  std::map<BlockId, LoopKnowledge>& knowledge_;
  std::vector<std::vector<Arrival>> arrivals_;
  std::map<BlockId, BlockId> latch_of_;
  std::map<BlockId, LoopTop> loops_;
  std::map<BlockId, llvm::BasicBlock*> tops_;
  BlockId last_header_ = 0;  ///< Of the loop that was last begun, whose latch may never be reached.
  llvm::PHINode* turn_ = nullptr;  ///< The iterations that are left of it.
  bool may_take_turns_ = ir_.block().threads() > warp_size && !ir_.block().is_counted &&
                         !shows_order_of_warps(program_);
  bool settled_ = true;

  llvm::SwitchInst* resume_ = nullptr;
  FrameLayout frame_;
};

}  // namespace

WarpCode generate_warp(llvm::Module& module, const CodeRequest& request, const BlockRange& blocks) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Type* pointer = llvm::PointerType::get(context, 0);
  llvm::IntegerType* word = llvm::Type::getInt32Ty(context);
  OffsetPool pool;
  std::map<BlockId, LoopKnowledge> knowledge;

  for (unsigned attempt = 0; attempt < most_attempts; ++attempt) {
    llvm::Function* function =
        llvm::Function::Create(llvm::FunctionType::get(word, {pointer, pointer, word, word}, false),
                               llvm::Function::ExternalLinkage, "warp", module);
    const std::uint32_t warps =
        round_up(request.specialisation.block.threads(), warp_size) / warp_size;
    function->addParamAttr(2, llvm::Attribute::get(context, llvm::Attribute::Range,
                                                   llvm::ConstantRange({32, 0}, {32, warps})));
    Generator generator(*function, request, blocks, pool, knowledge);
    const bool settled = generator.run();
    if (function->getInstructionCount() > most_ir_instructions)
      throw std::runtime_error("it is too large");
    if (settled) return {function, generator.frame_bytes()};
    function->eraseFromParent();
  }
  throw std::runtime_error("its loops are nested too deeply");
}

}  // namespace ptxlab::cpu::codegen
