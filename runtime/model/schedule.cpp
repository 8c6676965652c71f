#include <algorithm>
#include <tuple>

#include "ptx/ir/effects.hpp"
#include "runtime/model/estimate.hpp"

namespace ptxlab::model {
namespace {

using Kind = MachineOp::Kind;
using ir::Space;

bool overlap(const std::vector<std::uint32_t>& a, const std::vector<std::uint32_t>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

/// ptxas cannot tell pointers apart, so a load stays behind a store unless it is read-only.
bool may_alias(const ir::Instruction& a, const ir::Instruction& b) {
  const auto only_reads = [](const ir::Instruction& access) {
    return is_plain_load(access) && !access.has(ir::Flag::volatile_);
  };
  if ((only_reads(a) && only_reads(b)) || a.has(ir::Flag::nc) || b.has(ir::Flag::nc)) return false;
  return a.space() == b.space() || a.space() == Space::generic || b.space() == Space::generic;
}

double expected_latency(const MachineOp& op, const ObservedModule& code,
                        const TimingParameters& parameters) {
  if (op.kind != Kind::memory && op.kind != Kind::exchange) return op.latency;
  const Space space = code.instruction(op.site).space();
  const bool is_far =
      op.kind == Kind::memory && (space == Space::global || space == Space::generic);
  return is_far ? parameters.l2_latency : parameters.shared_latency;
}

struct Node {
  std::vector<std::pair<std::size_t, double>> successors;  ///< Each with the delay before it.
  std::size_t unplaced_predecessors = 0;
  double height = 0;  ///< Of the longest chain that starts here.
  double earliest = 0;
};

std::vector<Node> find_dependences(const Run& run, const ObservedModule& code,
                                   const TimingParameters& parameters) {
  std::vector<Node> nodes(run.size());
  for (std::size_t i = run.size(); i-- != 0;) {
    const MachineOp& first = run[i];
    const double latency = expected_latency(first, code, parameters);
    nodes[i].height = first.writes.empty() ? 0 : latency;
    for (std::size_t j = i + 1; j < run.size(); ++j) {
      const MachineOp& second = run[j];
      const bool flows = overlap(first.writes, second.reads);
      const bool is_ordered =
          flows || overlap(first.reads, second.writes) || overlap(first.writes, second.writes) ||
          first.kind > Kind::exchange || second.kind > Kind::exchange ||
          (first.kind == Kind::memory && second.kind == Kind::memory &&
           may_alias(code.instruction(first.site), code.instruction(second.site)));
      if (!is_ordered) continue;
      const double delay = flows ? latency : 0;
      nodes[i].successors.emplace_back(j, delay);
      nodes[i].height = std::max(nodes[i].height, delay + nodes[j].height);
      ++nodes[j].unplaced_predecessors;
    }
  }
  return nodes;
}

}  // namespace

Run schedule(Run run, const ObservedModule& code, const TimingParameters& parameters) {
  std::vector<Node> nodes = find_dependences(run, code, parameters);
  std::vector<std::size_t> free;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].unplaced_predecessors == 0) free.push_back(i);
  }
  Run ordered;
  for (double now = 0; !free.empty();) {
    const auto best = std::ranges::min_element(free, {}, [&](std::size_t i) {
      return std::tuple(std::max(now, nodes[i].earliest), run[i].kind != Kind::folded,
                        -nodes[i].height, i);
    });
    const std::size_t chosen = *best;
    free.erase(best);
    now = std::max(now, nodes[chosen].earliest);
    for (const auto& [next, delay] : nodes[chosen].successors) {
      nodes[next].earliest = std::max(nodes[next].earliest, now + delay);
      if (--nodes[next].unplaced_predecessors == 0) free.push_back(next);
    }
    if (run[chosen].kind != Kind::folded) now += run[chosen].issues * parameters.issue_cycles;
    ordered.push_back(std::move(run[chosen]));
  }
  return ordered;
}

}  // namespace ptxlab::model
