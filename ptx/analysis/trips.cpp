#include "ptx/analysis/trips.hpp"

#include <algorithm>
#include <cmath>

namespace ptxlab::ir {

TripCounter::TripCounter(const Subject& subject)
    : subject_(subject), loops_(subject.graph.loops.size()) {
  for (std::uint32_t loop = 0; loop < loops_.size(); ++loop) {
    const std::uint32_t header = subject.graph.loops[loop].header;
    std::uint32_t test = header;
    for (const std::uint32_t latch : subject.graph.blocks[header].predecessors) {
      if (subject.lanes.divergence().contains(loop, latch) &&
          subject.graph.blocks[latch].successors.size() == 2) {
        test = latch;
        loops_[loop].tests_last = true;
      }
    }
    const BasicBlock& block = subject.graph.blocks[test];
    if (block.successors.size() != 2 || subject.instruction(block.end - 1).guard == no_index)
      continue;
    const ValueId guard =
        subject.ssa().read(block.end - 1, subject.instruction(block.end - 1).guard);
    const Instruction* compare = subject.writer(guard);
    if (compare != nullptr && compare->opcode == Opcode::setp && !is_float(compare->type()))
      loops_[loop].compare = subject.ssa()[guard].instruction;
  }
}

void TripCounter::observe(const Sampler& sampler, const Scenario& scenario) {
  for (Test& test : loops_) {
    if (test.compare == no_index) continue;
    const Instruction& compare = subject_.instruction(test.compare);
    const Sample left = sampler.sample(test.compare, compare.operands[1]);
    const Sample right = sampler.sample(test.compare, compare.operands[2]);
    const auto gap = static_cast<double>(static_cast<std::int64_t>(
        extend(left.lanes[0] - right.lanes[0], bit_width(compare.type()), true)));
    if (scenario.choice == 0) test.gaps.at(scenario.iteration) = gap;
    if (std::max(left.origin, right.origin) != Origin::followed ||
        gap != test.gaps.at(scenario.iteration))
      test.compare = no_index;
  }
}

std::vector<std::optional<std::uint64_t>> TripCounter::trips() const {
  std::vector<std::optional<std::uint64_t>> all(loops_.size());
  for (std::size_t i = 0; i < loops_.size(); ++i) {
    const auto& [compare, tests_last, gaps] = loops_[i];
    const double step = gaps[1] - gaps[0];
    if (compare == no_index || step == 0 || gaps[2] - gaps[1] != step) continue;
    // The sides may meet without ending the loop: `i <= n`, `i > n`, and the same going down.
    const Instruction& test = subject_.instruction(compare);
    const bool passes = step > 0 ? test.has(Flag::le) || test.has(Flag::gt)
                                 : test.has(Flag::ge) || test.has(Flag::lt);
    const double steps = passes ? std::floor(-gaps[0] / step) + 1 : std::ceil(-gaps[0] / step);
    all[i] = static_cast<std::uint64_t>(std::clamp(steps, 0.0, 1e15)) + (tests_last ? 1 : 0);
  }
  return all;
}

}  // namespace ptxlab::ir
