#include "runtime/instruments/check/intent.hpp"

#include <algorithm>
#include <functional>

#include "ptx/analysis/dataflow.hpp"
#include "ptx/ir/cfg.hpp"

namespace ptxlab::instruments {
namespace {

using OperandKind = ir::Operand::Kind;
using ir::Flag;
using ir::Instruction;
using ir::Opcode;

/// It moves bits about, and some of them may be ones that nobody wants.
bool only_moves(const Instruction& instruction) {
  using enum Opcode;
  const auto movers = {st, mov, selp, prmt, and_, shr, bfe, bfi, shfl};
  return std::ranges::count(movers, instruction.opcode) != 0 ||
         (instruction.opcode == cvt && ir::is_integer(instruction.type(0)) &&
          ir::is_integer(instruction.type(1)));
}

bool defines_any(const Instruction& instruction, const ir::RegisterSet& registers) {
  bool any = false;
  ir::for_each_def(instruction, [&](auto reg) { any |= registers[reg]; });
  return any;
}

std::uint32_t combination_of(const Instruction& atomic) {
  const ir::Type type = atomic.type();
  if (ir::is_float(type)) return 0;
  for (const Flag flag : {Flag::add, Flag::and_, Flag::or_, Flag::xor_, Flag::min, Flag::max}) {
    if (!atomic.has(flag)) continue;
    const bool compares_signed = (flag == Flag::min || flag == Flag::max) && ir::is_signed(type);
    return static_cast<std::uint32_t>(flag) << 16 | ir::bit_width(type) | (compares_signed ? 1 : 0);
  }
  return 0;
}

bool is_copy(const Instruction& instruction) { return instruction.opcode == Opcode::mov; }

/// The registers that reach, through copies, an instruction that `counts`.
template <class Counts>
ir::RegisterSet read_by(const ir::Function& function, const ir::Dataflow& flow, Counts counts) {
  std::vector<std::uint32_t> read;
  for (const Instruction& instruction : function.instructions) {
    if (!is_copy(instruction) && counts(instruction))
      ir::for_each_use(instruction, [&](auto reg) { read.push_back(reg); });
  }
  return flow.sources_of(std::move(read), is_copy);
}

class KernelIntents {
 public:
  explicit KernelIntents(const InlinedKernel& code)
      : code_(code), function_(code.promoted()), flow_(function_) {
    std::vector<std::uint32_t> conditions;
    std::vector<std::uint32_t> expected;
    const auto add_condition = [&](auto reg) { conditions.push_back(reg); };
    for (const Instruction& instruction : function_.instructions) {
      // The compiler turns branches into these, and back.
      if (instruction.guard != ir::no_index) conditions.push_back(instruction.guard);
      if (instruction.opcode == Opcode::selp)
        ir::for_each_register(instruction.operands[3], add_condition);
      if (instruction.opcode == Opcode::min || instruction.opcode == Opcode::max)
        ir::for_each_use(instruction, add_condition);
      if (instruction.opcode == Opcode::atom && instruction.has(Flag::cas)) {
        ir::for_each_register(instruction.operands[2], [&](auto reg) { expected.push_back(reg); });
      }
    }
    decides_ = flow_.sources_of(conditions, ir::computes);
    verified_ = flow_.sources_of(
        expected, [](const Instruction& step) { return ir::computes(step) && only_moves(step); });
    const auto any = [](const Instruction&) { return true; };
    used_ = read_by(code.flat(), ir::Dataflow(code.flat()), any);
    observed_ = read_by(function_, flow_, any);
    computed_ = read_by(function_, flow_, std::not_fn(only_moves));
    find_polls();
    differs_in_block_ = find_differing(false);
    differs_in_grid_ = find_differing(true);
  }

  [[nodiscard]] Intent of(SiteId site) const {
    const Instruction& instruction = code_.flat().instructions[site];
    Intent intent{.is_async_copy = is_async_copy(instruction)};
    if (is_plain_store(instruction)) intent.agreement = agreement_on(instruction.operands[1]);
    if (is_atomic(instruction)) {
      intent.is_observed = defines_any(instruction, observed_);
      intent.combination = combination_of(instruction);
    }
    if (!is_plain_load(instruction)) return intent;
    intent.is_awaited = is_awaited(site);
    intent.decides = defines_any(instruction, decides_);
    intent.is_guess = defines_any(instruction, verified_);

    const ir::Operand& target = instruction.operands[0];
    const auto elements =
        target.kind == OperandKind::vector ? std::span(target.elements) : std::span(&target, 1);
    intent.elements = elements.size();
    intent.used = intent.computed = 0;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if (elements[i].kind != OperandKind::reg) continue;
      if (used_[elements[i].index]) intent.used |= 1U << i;
      if (computed_[elements[i].index]) intent.computed |= 1U << i;
    }
    // A compiler may widen a load that it needs; it does not invent one that nothing needs.
    if (intent.used == 0) intent.used = UINT8_MAX;
    return intent;
  }

 private:
  /// The volatile loads in loops whose values decide when a loop ends.
  void find_polls() {
    const ir::ControlFlowGraph& graph = code_.graph();
    std::vector<std::uint32_t> exits;
    for (const ir::BasicBlock& block : graph.blocks) {
      if (block.loop == ir::no_index || block.begin == block.end) continue;
      const std::uint32_t guard = function_.instructions[block.end - 1].guard;
      const auto leaves = [&](auto next) { return graph.blocks[next].loop != block.loop; };
      if (guard != ir::no_index && std::ranges::any_of(block.successors, leaves)) {
        exits.push_back(guard);
      }
    }
    const ir::RegisterSet ends_loop = flow_.sources_of(exits, ir::computes);
    for (const Instruction& instruction : function_.instructions) {
      if (is_plain_load(instruction) && instruction.has(Flag::volatile_) &&
          defines_any(instruction, ends_loop)) {
        polls_.push_back(&instruction);
      }
    }
  }

  [[nodiscard]] bool is_awaited(SiteId site) const {
    const Instruction& load = code_.flat().instructions[site];
    if (!load.has(Flag::volatile_)) return false;
    // A compiler may peel a polling loop's first round, which then ends no loop.
    const auto is_alike = [&](const Instruction* poll) {
      return poll->operands[1] == load.operands[1] ||
             (load.source.line != 0 && poll->source == load.source);
    };
    // What a shared frame returns may be what its caller waits on.
    return std::ranges::any_of(polls_, is_alike) ||
           (code_.frame_of(site).root != 0 && !code_.function(site).results.empty());
  }

  /// The registers whose bits may come from memory, or from the index of a thread or a block. What
  /// only chooses among values does not count, since it may as well be a branch.
  [[nodiscard]] ir::RegisterSet find_differing(bool across_blocks) const {
    using enum ir::SpecialRegister;
    const auto differs = [&](const ir::Operand& operand) {
      const auto special = static_cast<ir::SpecialRegister>(operand.index);
      return operand.kind == OperandKind::special && special != ntid && special != nctaid &&
             (across_blocks || special != ctaid);
    };
    const auto is_alike = [&](const Instruction* writer) {
      if (is_plain_load(*writer)) {
        return writer->space() == ir::Space::param &&
               code_.function(writer - function_.instructions.data()).is_kernel;
      }
      return ir::computes(*writer) && writer->operands.size() > 1 && !writer->has(Flag::sync) &&
             !writer->has(Flag::red) && std::ranges::none_of(writer->operands, differs);
    };
    std::vector<std::uint32_t> seeds;
    for (std::uint32_t reg = 0; reg < function_.registers.size(); ++reg) {
      const ir::Dataflow::Instructions& writers = flow_.writers(reg);
      if (writers.empty() || !std::ranges::all_of(writers, is_alike)) seeds.push_back(reg);
    }
    return flow_.results_of(seeds,
                            [](const Instruction& step) { return step.opcode != Opcode::setp; });
  }

  [[nodiscard]] Intent::Agreement agreement_on(const ir::Operand& value) const {
    using enum Intent::Agreement;
    Intent::Agreement agreement = grid;
    ir::for_each_register(value, [&](auto reg) {
      agreement = std::min(agreement, differs_in_block_[reg]  ? none
                                      : differs_in_grid_[reg] ? block
                                                              : grid);
    });
    return agreement;
  }

  const InlinedKernel& code_;
  const ir::Function& function_;
  ir::Dataflow flow_;
  ir::RegisterSet decides_;
  ir::RegisterSet verified_;
  ir::RegisterSet used_;
  ir::RegisterSet observed_;
  ir::RegisterSet computed_;
  ir::RegisterSet differs_in_block_;
  ir::RegisterSet differs_in_grid_;
  ir::Dataflow::Instructions polls_;
};

}  // namespace

std::vector<Intent> find_intents(const InlinedKernel& code) {
  const KernelIntents analysis(code);
  std::vector<Intent> intents;
  intents.reserve(code.size());
  for (SiteId site = 0; site < code.size(); ++site) intents.push_back(analysis.of(site));
  return intents;
}

}  // namespace ptxlab::instruments
