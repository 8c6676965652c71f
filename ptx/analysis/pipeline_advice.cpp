// Advice on loops of `wgmma` that wait, when nothing else on the SM can use the tensor cores.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>

#include "ptx/analysis/advice.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/ir/operands.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::ir {
namespace {

constexpr std::uint32_t warpgroup_threads = 4 * warp_size;

bool waits_for_all_products(const Instruction& instruction) {
  return instruction.opcode == Opcode::wgmma_wait_group && instruction.operands[0].value == 0;
}

bool waits_at_mbarrier(const Instruction& instruction) {
  return is_one_of(instruction.opcode, Opcode::mbarrier_try_wait, Opcode::mbarrier_test_wait);
}

/// The address of the mbarrier that it waits at, or that counts its bytes; null for the rest.
const Operand* mbarrier_of(const Instruction& instruction) {
  if (!waits_at_mbarrier(instruction) && !copies_to_shared(instruction)) return nullptr;
  for (const MemoryOperand& memory : memory_operands(instruction)) {
    if (memory.object == MemoryEffect::Object::mbarrier)
      return &instruction.operands[memory.operand];
  }
  return nullptr;
}

/// A loop that has products, and no inner loop that has.
class ProductLoop {
 public:
  ProductLoop(const Subject& subject, const Traffic& traffic, std::uint32_t loop,
              const std::vector<std::uint32_t>& dominators)
      : subject_(subject), loop_(loop), timing_(timing_parameters(subject.gpu)) {
    const Loop& own = subject.graph.loops[loop];
    blocks_ = std::span(subject.graph.order).subspan(own.first, own.last - own.first + 1);
    // What runs in every iteration dominates each way back to the header.
    std::map<std::uint32_t, unsigned> dominated;
    unsigned latches = 0;
    for (std::uint32_t block : subject.graph.blocks[own.header].predecessors) {
      if (!has(block)) continue;
      for (++latches; block != no_index && has(block); block = dominators[block])
        ++dominated[block];
    }
    for (const auto& [block, count] : dominated) {
      if (count == latches) always_run_.insert(block);
    }
    for (const std::uint32_t block : blocks_) {
      for (std::uint32_t i = begin(block); i < end(block); ++i) note(i, traffic.visits[block]);
    }
    std::vector<ValueId> roots;
    roots.reserve(barriers_.size());
    for (const auto& [at, barrier] : barriers_) roots.push_back(barrier.base);
    const Formulas formulas(subject, roots);
    for (auto& [at, barrier] : barriers_)
      barrier.address = formulas.of(at, *mbarrier_of(subject.instruction(at)));
  }

  void advise(std::uint32_t resident_blocks, Advisor& advisor) const {
    // A block's threads wait for a copy together, so only other blocks can fill that time.
    const std::set<std::uint32_t> waits = exposed_waits();
    const double waiting = timing_.dram_latency * static_cast<double>(waits.size());
    const double own = cycles_ * warpgroups_;
    const double others = own * (resident_blocks - 1);
    if (waiting > others) {
      advisor.add(
          {.kind = "exposed-copy",
           .severity = Advice::Severity::high,
           .message = fmt::format(
               "the loop waits for {} that it has just started, for about {:.0f} cycles beside "
               "{:.0f} of products, and {}",
               waits.size() == 1 ? "a copy" : "copies", waiting, own,
               resident_blocks == 1
                   ? "no other block is on the SM to fill that time"
                   : fmt::format("the SM's other blocks fill only {:.0f} of those", others)),
           .fix = "keep three stages or more in shared memory, and start each copy two iterations "
                  "before its products",
           .instructions = {waits.begin(), waits.end()}},
          (waiting - others) / static_cast<double>(waits.size()) / (warpgroups_ * resident_blocks));
    }
    if (drains_.empty() || warpgroups_ * resident_blocks > 1) return;
    advisor.add({.kind = "drained-products",
                 .severity = Advice::Severity::medium,
                 .message = "the loop waits for all its products, and no other warpgroup on the SM "
                            "multiplies, so the tensor cores are idle until its next wgmma",
                 .fix = "leave one group in flight with wgmma.wait_group 1, or get a second "
                        "warpgroup onto the SM: a larger block, or less shared memory",
                 .instructions = drains_},
                timing_.tensor_latency + 1.0 * others_ / static_cast<double>(drains_.size()));
  }

 private:
  struct Barrier {
    ValueId base = entry_value;
    Formula address;
  };
  /// A copy that no product has followed yet.
  struct Copy {
    std::uint32_t age = 0;  ///< In instructions.
    std::int64_t commits = 0;
  };
  struct State {
    std::map<std::uint32_t, Copy> copies;  ///< By instruction.
    bool is_multiplying = false;
  };

  [[nodiscard]] bool has(std::uint32_t block) const {
    return subject_.lanes.divergence().contains(loop_, block);
  }
  [[nodiscard]] std::uint32_t begin(std::uint32_t block) const {
    return subject_.graph.blocks[block].begin;
  }
  [[nodiscard]] std::uint32_t end(std::uint32_t block) const {
    return subject_.graph.blocks[block].end;
  }
  [[nodiscard]] bool always_runs(std::uint32_t at) const {
    return always_run_.contains(subject_.ssa().block_of(at));
  }

  void note(std::uint32_t at, double visits) {
    const Instruction& instruction = subject_.instruction(at);
    if (const auto product = WarpgroupProduct::of(instruction)) {
      cycles_ += tensor_cycles(*product, timing_);
      warpgroups_ = std::max(
          warpgroups_,
          static_cast<std::uint32_t>(std::lround(visits * subject_.threads() / warpgroup_threads)));
      return;
    }
    ++others_;
    if (waits_for_all_products(instruction) && always_runs(at)) drains_.push_back(at);
    if (const Operand* address = mbarrier_of(instruction)) {
      Barrier& barrier = barriers_[at];
      for_each_register(*address,
                        [&](std::uint32_t reg) { barrier.base = subject_.ssa().read(at, reg); });
    }
  }

  [[nodiscard]] bool awaits(std::uint32_t wait, std::uint32_t at, const Copy& copy) const {
    const Instruction& instruction = subject_.instruction(wait);
    if (subject_.instruction(at).opcode == Opcode::cp_async) {
      return instruction.opcode == Opcode::cp_async_wait_all ||
             (instruction.opcode == Opcode::cp_async_wait_group &&
              copy.commits > instruction.operands[0].value);
    }
    if (!waits_at_mbarrier(instruction) || !barriers_.contains(wait) || !barriers_.contains(at))
      return false;
    const Barrier& a = barriers_.at(wait);
    const Barrier& b = barriers_.at(at);
    return a.address.terms() == b.address.terms() &&
           (a.base == b.base || !a.address.mentions_register());
  }

  /// Whether the next iteration may mean another mbarrier by the same address.
  [[nodiscard]] bool takes_turns(std::uint32_t copy) const {
    const auto found = barriers_.find(copy);
    if (found == barriers_.end()) return false;
    const auto& [base, address] = found->second;
    return base != entry_value && has(subject_.ssa()[base].block) &&
           (address.mentions("iter") || address.mentions_register());
  }

  void step(std::uint32_t at, State& state, std::set<std::uint32_t>& exposed) const {
    const Instruction& instruction = subject_.instruction(at);
    if (instruction.opcode == Opcode::wgmma_mma_async) state = {.is_multiplying = true};
    if (waits_for_all_products(instruction)) state.is_multiplying = false;
    std::erase_if(state.copies, [&](const auto& entry) {
      if (!awaits(at, entry.first, entry.second))
        return entry.second.age > timing_.dram_latency / 4;  // The thread had other work to do.
      if (!state.is_multiplying && always_runs(at)) exposed.insert(at);
      return true;
    });
    for (auto& [start, copy] : state.copies) {
      ++copy.age;
      copy.commits += instruction.opcode == Opcode::cp_async_commit_group ? 1 : 0;
    }
    if (copies_to_shared(instruction)) state.copies[at] = {};
  }

  /// Those for a copy that has just started, with no product running. A second round finds the
  /// copies that end one iteration and are awaited in the next.
  [[nodiscard]] std::set<std::uint32_t> exposed_waits() const {
    std::set<std::uint32_t> exposed;
    State carried;
    for (int round = 0; round < 2; ++round) {
      exposed.clear();
      std::erase_if(carried.copies, [&](const auto& entry) { return takes_turns(entry.first); });
      std::map<std::uint32_t, State> states = {{blocks_[0], carried}};
      for (const std::uint32_t block : blocks_) {
        State state = std::exchange(states[block], {});
        for (std::uint32_t i = begin(block); i < end(block); ++i) step(i, state, exposed);
        for (const std::uint32_t next : subject_.graph.blocks[block].successors) {
          states[next].copies.insert(state.copies.begin(), state.copies.end());
          states[next].is_multiplying |= state.is_multiplying;
        }
      }
      carried = states[blocks_[0]];
    }
    return exposed;
  }

  const Subject& subject_;
  std::uint32_t loop_;
  TimingParameters timing_;
  std::span<const std::uint32_t> blocks_;  ///< In the graph's order.
  std::set<std::uint32_t> always_run_;
  std::map<std::uint32_t, Barrier> barriers_;  ///< By the instruction that names it.
  std::vector<std::uint32_t> drains_;          ///< The waits for all products.
  double cycles_ = 0;                          ///< Of one warpgroup's products in one iteration.
  std::uint32_t others_ = 0;                   ///< The instructions that are not products.
  std::uint32_t warpgroups_ = 1;               ///< Those of a block that multiply.
};

}  // namespace

void advise_on_pipelines(const Subject& subject, const Traffic& traffic, Advisor& advisor) {
  const FunctionReport& report = advisor.report();
  if (!report.occupancy || report.occupancy->blocks_per_sm == 0 ||
      (report.block_assumed && !subject.function.max_block) ||
      compute_capability(subject.gpu) != 90)
    return;
  const ControlFlowGraph& graph = subject.graph;
  std::set<std::uint32_t> loops;
  std::set<std::uint32_t> outer;
  for (std::uint32_t i = 0; i < subject.size(); ++i) {
    if (subject.instruction(i).opcode != Opcode::wgmma_mma_async || !subject.ssa().is_reachable(i))
      continue;
    std::uint32_t loop = graph.blocks[subject.ssa().block_of(i)].loop;
    if (loop == no_index || !loops.insert(loop).second) continue;
    while ((loop = graph.loops[loop].parent) != no_index) outer.insert(loop);
  }
  if (loops.empty()) return;
  const std::vector<std::uint32_t> dominators = immediate_dominators(graph);
  for (const std::uint32_t loop : loops) {
    if (outer.contains(loop)) continue;
    ProductLoop(subject, traffic, loop, dominators)
        .advise(report.occupancy->blocks_per_sm, advisor);
  }
}

}  // namespace ptxlab::ir
